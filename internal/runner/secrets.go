package runner

import (
	"regexp"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/blob"
	"github.com/provideriac/provider-iac/internal/module"
	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/run"
)

// maxMessage is the size of an error in a status.
const maxMessage = 2 << 10

// secretVariables returns the values that the module's variables take from Secrets.
func (e *execution) secretVariables() []string {
	var secrets []string
	for _, layer := range e.in.Variables {
		for _, v := range layer.Values {
			if v.Secret {
				// The value may be a list or an object, whose parts go separate ways.
				parts, _ := module.CheckVarFile("", []byte("v = "+v.Value), false)
				if v.JSON {
					parts, _ = module.CheckVarFile("", []byte(`{"v":`+v.Value+"}"), true)
				}
				secrets = append(append(secrets, v.Value), parts...)
			}
		}
	}
	for _, v := range slices.Concat(e.in.Config.Env, e.in.Env) {
		if v.Secret && !v.IsCredential() {
			secrets = append(secrets, v.Value)
		}
	}
	return secrets
}

// learnSecrets teaches the scrubber the inputs. Files of variables follow when
// they are parsed.
func (e *execution) learnSecrets() {
	e.scrubber.Add(e.secretVariables()...)
	for _, v := range slices.Concat(e.in.Config.Env, e.in.Env) {
		if v.IsCredential() {
			e.scrubber.Add(v.Value)
			e.scrubber.AddJSON([]byte(v.Value))
		}
	}
	for _, f := range e.in.Config.Credentials {
		e.scrubber.AddFile(f.Data)
	}
	if e.in.Source != nil {
		e.scrubber.Add(e.in.Source.Secrets()...)
	}
}

func (e *execution) learnOutputs(outputs run.Outputs) {
	for _, o := range outputs {
		if o.Sensitive {
			e.scrubber.AddJSON(o.Value)
		}
	}
}

// outputs packs a state's outputs, and marks those that give a secret away.
func (e *execution) outputs(s *state) (*blob.Blob, error) {
	var secrets redact.Scrubber
	secrets.Add(e.secretVariables()...)
	outputs := run.Outputs{}
	for name, o := range s.Outputs {
		o.Revealing = !o.Sensitive && (secrets.Finds(string(o.Value)) || secrets.Finds(o.Text()))
		outputs[name] = o
	}
	return blob.OfJSON(outputs)
}

// generated matches the path of a file of ours, and a position in it.
var generated = regexp.MustCompile(`(?:[^\s"']*/run/)?((?:layer|settings)-\d+\.[a-z.]*[a-z]|` + regexp.QuoteMeta(overrideFile) + "|" + regexp.QuoteMeta(configurationFile) + `)(:\d+)?`)

// clean makes text fit to leave the run: it hides secrets, and calls generated
// files by the names that the user knows.
func (e *execution) clean(text string) string {
	return generated.ReplaceAllStringFunc(e.scrubber.Scrub(text), func(match string) string {
		m := generated.FindStringSubmatch(match)
		origin, ok := e.origins[m[1]]
		switch {
		case !ok:
			return match
		case strings.Contains(origin, "/") || strings.Contains(origin, "."):
			return origin + m[2] // The user's own file, line for line.
		}
		return origin
	})
}

// explain turns an error into one line that holds no secret.
func (e *execution) explain(err error) error {
	// Text may be wrapped inside a secret, so it is scrubbed again once joined.
	message := e.scrubber.Scrub(strings.Join(strings.Fields(e.clean(err.Error())), " "))
	return &run.Error{Class: run.ClassOf(err), Message: run.Cut(message, maxMessage)}
}
