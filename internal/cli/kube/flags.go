package kube

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Format is the value of -o. The empty one is text for people.
type Format string

// Formats.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

// AddFlag gives a command -o.
func (f *Format) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Print json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	if *f = Format(value); *f != JSON && *f != YAML {
		return errors.New("use json or yaml")
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// DryRun is the value of --dry-run. The empty one is a real run.
type DryRun string

// Dry runs.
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

// Write calls write with a client that honours the flag, or not at all in a client's dry run.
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
