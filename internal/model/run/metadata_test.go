package run

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/reason"
)

func TestOnlyAConfigTurnsAMetadataServiceOn(t *testing.T) {
	setting := func(name, value string) Config { return Config{Env: []Value{{Name: name, Value: value}}} }
	const all = "aws azure google"
	for name, c := range map[string]struct {
		config Config
		off    string
	}{
		"an empty config":             {Config{}, all},
		"keys":                        {setting("AWS_ACCESS_KEY_ID", "id"), all},
		"the provider's identity":     {Config{ProviderIdentity: true}, ""},
		"a Job":                       {Config{Job: &Job{}}, all},
		"a Job, as its pod sees it":   {Config{Job: &Job{}, ProviderIdentity: true}, all},
		"a Job with a ServiceAccount": {Config{Job: &Job{ServiceAccount: "a"}, ProviderIdentity: true}, "aws azure"},
		"AWS turned on":               {setting("AWS_EC2_METADATA_DISABLED", "false"), "azure google"},
		"AWS turned off":              {setting("AWS_EC2_METADATA_DISABLED", "TRUE"), all},
		"an empty switch":             {setting("AWS_EC2_METADATA_DISABLED", ""), all},
		"Azure turned on":             {setting("ARM_USE_MSI", "true"), "aws google"},
		"Azure turned off":            {setting("ARM_USE_MSI", "0"), all},
		"Google turned on by naming its endpoint": {setting("GCE_METADATA_HOST", "127.0.0.1:8080"), "aws azure"},
	} {
		env := c.config.MetadataOffEnv()
		var off []string
		for cloud, variable := range map[string]string{"aws": "AWS_EC2_METADATA_DISABLED", "azure": "IDENTITY_ENDPOINT", "google": "GCE_METADATA_IP"} {
			if env[variable] != "" {
				off = append(off, cloud)
			}
		}
		slices.Sort(off)
		if got := strings.Join(off, " "); got != c.off {
			t.Errorf("%s: turned off %q, want %q", name, got, c.off)
		}
	}
}

func TestAWorkspaceMayNotTurnAMetadataServiceOn(t *testing.T) {
	for _, c := range []struct {
		variable          Value
		identity, refused bool
	}{
		{variable: Value{Name: "AWS_EC2_METADATA_DISABLED", Value: "false"}, refused: true},
		{variable: Value{Name: "ARM_USE_MSI", Value: "true"}, refused: true},
		{variable: Value{Name: "GCE_METADATA_HOST", Value: "127.0.0.1:8080"}, refused: true},
		{variable: Value{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"}},
		{variable: Value{Name: "AWS_REGION", Value: "eu-west-1"}},
		{variable: Value{Name: "ARM_USE_MSI", Value: "true"}, identity: true},
	} {
		in := &Inputs{Env: []Value{c.variable}, Config: Config{ProviderIdentity: c.identity}}
		err := in.CheckMetadataEnv()
		if (err != nil) != c.refused || c.refused && ReasonOf(err) != reason.InvalidSpec {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNoRequestCanBeMadeToNoMetadataHost(t *testing.T) {
	if u, err := url.Parse("http://" + NoMetadataHost + "/token"); err == nil { //nolint:staticcheck // It is meant to be invalid.
		t.Errorf("%s is a valid URL", u)
	}
}
