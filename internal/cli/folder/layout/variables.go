package layout

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// addVariables writes each layer of variables to an .auto.tfvars file. The names make the engine load the
// layers in order, and after the module's own files.
func (f *Folder) addVariables() error {
	own := tfconfig.AutoLoaded(f.namesIn(f.Root))
	layers := f.module.Variables
	if values := f.takeEnv(own); len(values) > 0 {
		layers = slices.Concat([]run.Variables{{Origin: "env", Values: values}}, layers)
	}
	prefix := ""
	for _, name := range own {
		switch {
		case !strings.Contains(name, ".auto."):
		case name < "zz-":
			prefix = "zz-"
		default:
			prefix = name + "-"
		}
	}
	for i, layer := range layers {
		content, err := f.variables(layer)
		if err != nil {
			return fmt.Errorf("%s: %w", layer.Origin, err)
		}
		if len(bytes.TrimSpace(content)) == 0 {
			continue
		}
		stem, _, _ := strings.Cut(strings.TrimLeft(path.Base(layer.Origin), "."), ".")
		name := fmt.Sprintf("%s%0*d-%s.auto.tfvars", prefix, len(strconv.Itoa(len(layers))), i+1, unsafeInName.ReplaceAllString(stem, "_"))
		if layer.JSON {
			name += ".json"
		}
		f.add(name, content, private, "variables from "+layer.Origin)
	}
	return nil
}

// takeEnv returns the TF_VAR_* values that the module declares and that none of its own tfvars files
// overrides. It adds all other environment variables to f.Env.
func (f *Folder) takeEnv(ownFiles []string) []run.Value {
	var overridden []string
	for _, name := range ownFiles {
		if file, err := tfconfig.ParseFile(name, f.content(path.Join(f.Root, name))); err == nil {
			overridden = append(overridden, file.Names()...)
		}
	}
	var values []run.Value
	for _, v := range f.module.Env {
		name, isVariable := strings.CutPrefix(v.Name, "TF_VAR_")
		if _, declared := f.config.Variables[name]; !isVariable {
			f.Env = append(f.Env, v)
		} else if declared && !slices.Contains(overridden, name) {
			values = append(values, run.Value{Name: name, Value: v.Value})
		}
	}
	return values
}

func (f *Folder) variables(layer run.Variables) ([]byte, error) {
	if layer.Values != nil {
		vars := make([]tfconfig.Var, len(layer.Values))
		for i, v := range layer.Values {
			vars[i] = tfconfig.Var{Name: v.Name, Value: v.Value, JSON: v.JSON}
		}
		return f.config.VarsFile(vars)
	}
	content := layer.Data
	if layer.Path != "" {
		var err error
		if content, err = f.readFromRoot(layer.Path); err != nil {
			return nil, err
		}
	}
	content = tfconfig.Text(content)
	if !bytes.HasSuffix(content, []byte("\n")) {
		content = append(slices.Clip(content), '\n') // A heredoc at the end of the file needs a final newline.
	}
	return content, nil
}
