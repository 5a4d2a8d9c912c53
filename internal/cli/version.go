package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/session"
)

// version can be set with the linker flag -X. The default is the version that go build records.
var version string

func versionCommand(s *session.Session) *cobra.Command {
	var format printer.Format
	cmd := &cobra.Command{
		Use: "version", Short: "Print this program's version",
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"goVersion"`
				Platform string `json:"platform"`
			}{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if info, ok := debug.ReadBuildInfo(); ok {
				v.Version = cmp.Or(v.Version, info.Main.Version)
			}
			if format != "" {
				return printer.Print(s.Out, format, v)
			}
			s.Printf("kubectl-iac %s, %s, %s", v.Version, v.Go, v.Platform)
			return nil
		},
	}
	format.AddFlag(cmd)
	return cmd
}
