package session

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// DryRun is the value of --dry-run. The empty value means a real run.
type DryRun string

// The values of --dry-run.
const (
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

// AddFlag gives a command --dry-run.
func (d *DryRun) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarPF(d, "dry-run", "", "Change nothing: client only prints, and server has the API server check it too").NoOptDefVal = string(DryRunClient)
	_ = cmd.RegisterFlagCompletionFunc("dry-run", cobra.FixedCompletions([]string{"client", "server", "none"}, cobra.ShellCompDirectiveNoFileComp))
}

// Set implements pflag.Value.
func (d *DryRun) Set(value string) error {
	switch value {
	case "none":
		*d = ""
	case "client", "server":
		*d = DryRun(value)
	default:
		return errors.New("use client, server or none")
	}
	return nil
}

func (d *DryRun) String() string { return string(*d) }

// Type implements pflag.Value.
func (*DryRun) Type() string { return "mode" }

// On reports whether nothing is to be changed.
func (d *DryRun) On() bool { return *d != "" }

// Suffix is what kubectl puts after "created".
func (d *DryRun) Suffix() string {
	return map[DryRun]string{DryRunClient: " (dry run)", DryRunServer: " (server dry run)"}[*d]
}

// Write calls write with a client that honours the flag. With --dry-run=client, it does not call write at
// all.
func (d *DryRun) Write(s *Session, write func(client.Client) error) error {
	if *d == DryRunClient {
		return nil
	}
	c, err := s.Client()
	if err != nil {
		return err
	}
	if *d == DryRunServer {
		c = client.NewDryRunClient(c)
	}
	return write(c)
}

// AddTimeoutFlag gives a command --timeout.
func AddTimeoutFlag(cmd *cobra.Command, timeout *time.Duration, fallback time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", fallback, "How long to wait for the provider; 0 is for ever")
}

// ParseEngine reads the value of --engine. An empty value is valid, and names no engine.
func ParseEngine(value string) (name v1beta1.EngineName, ok bool) {
	engines := map[string]v1beta1.EngineName{"": "", "opentofu": v1beta1.EngineOpenTofu, "tofu": v1beta1.EngineOpenTofu, "terraform": v1beta1.EngineTerraform}
	name, ok = engines[strings.ToLower(value)]
	return name, ok
}
