package survey

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// maxVariables is what one Secret holds.
const maxVariables = 1 << 20

// A VarFile is a tfvars file.
type VarFile struct {
	Name string
	Data []byte
	JSON bool

	arguments []tfconfig.Argument
}

// readVariables takes the files in the engine's order. They go to a Secret, so it is no
// matter that they are ignored.
func (r *reader) readVariables() error {
	entries, err := os.ReadDir(r.root)
	if err != nil {
		return err
	}
	var names, set []string
	for _, e := range entries {
		if isFile(r.abs(e.Name())) {
			names = append(names, e.Name())
		}
	}
	size := 0
	for _, name := range slices.Concat(tfconfig.AutoLoaded(names), r.opts.VarFiles) {
		data, err := os.ReadFile(r.abs(name))
		if err != nil {
			return fmt.Errorf("cannot read the variables: %w", err)
		}
		v := VarFile{Name: r.rel(r.abs(name)), Data: tfconfig.Text(data), JSON: strings.HasSuffix(name, ".json")}
		if size += len(v.Data); size > maxVariables {
			return fmt.Errorf("with %s the variables are over %d MiB, which is all that a Secret holds. Move large values to files that the module reads, and use --module", v.Name, maxVariables>>20)
		}
		// A last heredoc needs the newline, which a run adds too.
		text := append(slices.Clip(v.Data), '\n')
		if _, err := tfconfig.CheckVarFile(v.Name, text, v.JSON); err != nil {
			return err
		}
		if file, err := tfconfig.ParseFile(v.Name, text); err == nil && len(bytes.TrimSpace(text)) > 0 {
			v.arguments, set = file.Arguments(), append(set, file.Names()...)
		}
		r.VarFiles, r.handled[r.abs(name)] = append(r.VarFiles, v), true
	}
	r.noteUnset(set)
	return nil
}

func (r *reader) noteUnset(set []string) {
	var declared, required []string
	for _, file := range r.folders[r.root].files {
		required = append(required, file.Required()...)
		for _, labels := range file.Labels("variable", 1) {
			declared = append(declared, labels[0])
		}
	}
	slices.Sort(declared)
	for _, name := range slices.Compact(declared) {
		switch {
		case slices.Contains(set, name):
		case r.opts.Getenv("TF_VAR_"+name) != "":
			r.InShell = append(r.InShell, name)
		case slices.Contains(required, name):
			r.Unset = append(r.Unset, name)
		}
	}
}
