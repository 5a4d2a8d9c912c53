package run

import (
	"maps"
	"slices"
	"strconv"

	"github.com/provideriac/provider-iac/internal/model/reason"
)

// NoMetadataHost takes the place of a metadata service's address, for SDKs that have no switch to
// turn the service off. Its port is not a number, so a request fails at once and nothing is sent.
const NoMetadataHost = "metadata:disabled"

// A metadataService is a cloud's service on each node that hands out the node's identity. The
// cloud's SDKs fall back on it when they find no other credentials.
type metadataService struct {
	// off holds the environment variables that keep the SDKs away from the service.
	off map[string]string

	// servesPods means that a ServiceAccount's workload identity comes from the same service.
	servesPods bool
}

var metadataServices = []metadataService{
	// AWS. IRSA and EKS Pod Identity do not use the service, and work with it turned off.
	{off: map[string]string{"AWS_EC2_METADATA_DISABLED": "true"}},

	// Google. Its libraries for Go and Python read the addresses, and gcloud has a switch.
	{servesPods: true, off: map[string]string{
		"GCE_METADATA_HOST": NoMetadataHost, "GCE_METADATA_IP": NoMetadataHost, "GCE_METADATA_ROOT": NoMetadataHost,
		"CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
	}},

	// Azure. The Terraform providers and backends read the ARM variables. Microsoft's SDKs ask
	// IDENTITY_ENDPOINT instead of the node, if IDENTITY_HEADER is set too. AZURE_TOKEN_CREDENTIALS is
	// of no use, because none of its values leaves both client secrets and workload identity on.
	{off: map[string]string{
		"ARM_USE_MSI": "false", "ARM_MSI_ENDPOINT": "http://" + NoMetadataHost,
		"IDENTITY_ENDPOINT": "http://" + NoMetadataHost, "IDENTITY_HEADER": "none",
	}},
}

// MetadataOffEnv returns the environment variables that keep a run from getting its node's cloud
// identity. They override all others. A cloud whose identity the config asks for is left out.
func (c *Config) MetadataOffEnv() map[string]string {
	env := map[string]string{}
	for _, service := range metadataServices {
		if !c.asksFor(service) {
			maps.Copy(env, service.off)
		}
	}
	return env
}

func (c *Config) asksFor(service metadataService) bool {
	if slices.ContainsFunc(c.Env, func(v Value) bool { return contradicts(v, service.off) }) {
		return true
	}
	// A Job's pod always sets ProviderIdentity for its own runner, so there it says nothing.
	if c.Job != nil {
		return service.servesPods && c.Job.ServiceAccount != ""
	}
	return c.ProviderIdentity
}

// CheckMetadataEnv refuses a Workspace's variable that would turn a metadata service back on.
// MetadataOffEnv would override the variable, and the run would fail without saying why.
func (in *Inputs) CheckMetadataEnv() error {
	off := in.Config.MetadataOffEnv()
	for _, v := range in.Env {
		if contradicts(v, off) {
			return Blockedf(reason.InvalidSpec, "env %s: only a config can give runs the node's cloud identity. Move the variable to the env of %s %s.",
				v.Name, in.Config.Kind, in.Config.Name)
		}
	}
	return nil
}

// contradicts reports whether a variable has another setting than the one in off. An empty value is
// no setting.
func contradicts(v Value, off map[string]string) bool {
	want, ok := off[v.Name]
	if !ok || v.Value == "" {
		return false
	}
	if flag, err := strconv.ParseBool(v.Value); err == nil {
		return strconv.FormatBool(flag) != want
	}
	return v.Value != want
}
