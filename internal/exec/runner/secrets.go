package runner

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// maxMessage is the size of an error in a status.
const maxMessage = 2 << 10

// maxSensitive is the size above which a sensitive value of the state's is not
// looked for. No message holds that much.
const maxSensitive = 256 << 10

// learnInputs teaches the scrubber the secrets of some inputs, and returns those
// that no output may show. Settings that only happen to be in a Secret, such as a
// subscription's id, are part of too many outputs to be among them.
func (e *execution) learnInputs(in *run.Inputs) (variables []string) {
	for _, layer := range in.Variables {
		if layer.Secret {
			// One that does not parse is reported when it is written.
			parts, _ := tfconfig.CheckVarFile("", varText(layer.Data), layer.JSON)
			variables = append(variables, parts...)
		}
		for _, v := range layer.Values {
			if v.Secret {
				variables = append(variables, withParts(v)...)
			}
		}
	}
	for _, v := range slices.Concat(in.Config.Env, in.Env) {
		switch {
		case !v.Secret:
		case strings.HasPrefix(v.Name, "TF_VAR_"):
			variables = append(variables, withParts(v)...)
		case secretName.MatchString(v.Name):
			variables = append(variables, v.Value)
			fallthrough
		default:
			e.scrubber.Add(v.Value)
			e.scrubber.AddJSON([]byte(v.Value))
		}
	}
	e.scrubber.Add(variables...)
	for _, f := range in.Config.Credentials {
		e.scrubber.AddFile(f.Data)
	}
	e.learnLogins(in)
	return variables
}

// secretName matches the variables that are surely no mere setting.
var secretName = regexp.MustCompile(`(?i)(secret|token|password|_key|credentials?)$|^TF_TOKEN_`)

func (e *execution) learnLogins(in *run.Inputs) {
	c := &in.Config
	if in.Source != nil {
		e.scrubber.Add(in.Source.Secrets()...)
	}
	if in.SourceKey != nil {
		e.scrubber.Add(in.SourceKey.Secrets()...)
	}
	for _, key := range c.Repositories {
		e.scrubber.Add(key.Secrets()...)
	}
	if c.Vault != nil {
		e.scrubber.Add(c.Vault.Token)
	}
	if c.KMS != nil {
		e.scrubber.Add(c.KMS.SecretKey, c.KMS.SessionToken)
	}
	for name, value := range sandbox.IdentityEnv(c) {
		if secretName.MatchString(name) {
			e.scrubber.Add(value)
		}
	}
}

// withParts returns a variable's value and the strings in it, which go separate
// ways if it is a list or an object.
func withParts(v run.Value) []string {
	file := "v = " + v.Value
	if v.JSON {
		file = `{"v":` + v.Value + "}"
	}
	parts, _ := tfconfig.CheckVarFile("", []byte(file), v.JSON)
	return append(parts, v.Value)
}

// learnApplied adds the secrets of the last apply, which are the "before" of a diff.
func (e *execution) learnApplied(ctx context.Context) error {
	if e.req.AppliedInputs == nil || e.req.AppliedInputs.Digest == e.in.Digests().Access {
		return nil
	}
	applied, err := blob.ReadJSON[run.Inputs](ctx, e.opts.Blobs, e.req.AppliedInputs)
	if errors.Is(err, blob.ErrDamaged) || errors.Is(err, blob.ErrMissing) {
		return nil // Only a run can replace them.
	}
	// Until the apply, the outputs too are those of the last.
	if variables := e.learnInputs(&applied); e.req.Kind != run.KindApply {
		e.variableSecrets.Add(variables...)
	}
	return err
}

func (e *execution) learnState(s *state) {
	for _, value := range s.Sensitive() {
		if len(value) <= maxSensitive {
			e.scrubber.AddJSON(value)
		}
	}
}

// outputs packs a state's outputs, and marks those that give a secret away.
func (e *execution) outputs(s *state) (*blob.Blob, error) {
	outputs := run.Outputs{}
	for name, o := range s.Outputs {
		o.RevealsSecret = !o.Sensitive && (e.variableSecrets.Finds(string(o.Value)) || e.variableSecrets.Finds(o.Text()))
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
	return &run.Error{Class: run.ClassOf(err), Message: e.advise(run.Truncate(message, maxMessage))}
}
