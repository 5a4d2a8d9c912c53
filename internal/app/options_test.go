package app

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func parseFlags(args string) (Options, error) {
	var o Options
	_, err := kong.Must(&o, kong.Vars{"workDir": "/tmp/w"}).Parse(strings.Fields(args))
	return o, err
}

func TestTheDefaultsBoundTheStoreAndTheServersThatFluxCanName(t *testing.T) {
	o, err := parseFlags("")
	if err != nil || o.StoreQuota != 512<<20 || o.FluxStorageURL != "http://source-controller.flux-system.svc.cluster.local" {
		t.Errorf("got %+v and %v", o, err)
	}
}

func TestAMistakeInTheStoreFlagsIsNamed(t *testing.T) {
	for args, says := range map[string]string{
		"--store-quota=512":        "at least 1Mi",
		"--store-quota=1GB":        "such as 512Mi",
		"--store-url=acme/prod":    "--store-url cannot be used: it has to look like s3://",
		"--store-secret=iac-keys":  "--store-url",
		"--store-url=s3://a?zone=": `"zone"`,
	} {
		if _, err := parseFlags(args); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v, want it to say %q", args, err, says)
		}
	}
}
