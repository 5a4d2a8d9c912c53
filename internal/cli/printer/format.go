// Package printer formats the output of kubectl-iac. It escapes control characters, so that text from a
// module cannot take over the user's terminal.
package printer

import (
	"errors"

	"github.com/spf13/cobra"
)

// A Format is the value of the flag -o. The empty Format means text for people.
type Format string

// The values of -o.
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
	*f = Format(value)
	if *f != JSON && *f != YAML {
		return errors.New("use json or yaml")
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }
