package app

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/provideriac/provider-iac/internal/exec/workdir"
)

func TestTheDiskFlagsTakeQuantities(t *testing.T) {
	for args, tc := range map[string]struct {
		want    workdir.Limits
		refusal string
	}{
		"":                                      {want: workdir.Limits{RunBytes: 8 << 30}},
		"--max-run-disk=1Gi --work-dir-size=5G": {want: workdir.Limits{RunBytes: 1 << 30, WorkDirBytes: 5e9}},
		"--max-run-disk=8GB":                    {refusal: "such as 512Mi"},
		"--work-dir-size=500m":                  {refusal: "at least 16Mi"},
	} {
		var o Options
		_, err := kong.Must(&o, kong.Vars{"workDir": "/tmp/w", "runs": "1"}).Parse(strings.Fields(args))
		if tc.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), tc.refusal) {
				t.Errorf("%s: got the error %v, want one with %q", args, err, tc.refusal)
			}
		} else if got := *o.diskLimits(); err != nil || got != tc.want {
			t.Errorf("%s: got %+v and the error %v, want %+v", args, got, err, tc.want)
		}
	}
}
