package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
)

// Show returns the changes, the drift and the configuration of a saved plan.
//
// It does without terraform-exec, which holds several copies of the plan's JSON at once. That JSON is
// large, since it repeats each value up to four times.
func (c *CLI) Show(ctx context.Context, sb sandbox.Sandbox, planFile string) (*tfjson.Plan, error) {
	cmd, err := sb.Command(ctx, c.tf.WorkingDir(), c.binary.Path, "show", "-json", "-no-color", planFile)
	if err != nil {
		return nil, err
	}
	stderr := &tail{limit: maxStderr}
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, commandError(ctx, err, stderr, nil)
	}
	plan, readErr := readPlan(stdout)
	_, _ = io.Copy(io.Discard, stdout) // The engine has to be able to finish writing.
	if err := commandError(ctx, cmp.Or(cmd.Wait(), readErr), stderr, nil); err != nil {
		return nil, err
	}
	return plan, nil
}

// The decoder's own message could quote the plan.
var errPlanJSON = errors.New("the engine did not print the plan as JSON")

// readPlan holds one section of a plan's JSON at a time, and keeps only the sections that are needed.
func readPlan(r io.Reader) (*tfjson.Plan, error) {
	plan, decoder := &tfjson.Plan{}, json.NewDecoder(r)
	decoder.UseNumber()
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return nil, errPlanJSON
	}
	for decoder.More() {
		name, err := decoder.Token()
		switch {
		case err != nil:
		case name == "format_version":
			err = decoder.Decode(&plan.FormatVersion)
		case name == "resource_changes":
			err = decoder.Decode(&plan.ResourceChanges)
		case name == "resource_drift":
			err = decoder.Decode(&plan.ResourceDrift)
		case name == "output_changes":
			err = decoder.Decode(&plan.OutputChanges)
		case name == "configuration":
			err = decoder.Decode(&plan.Config)
		default:
			err = decoder.Decode(&skipped{})
		}
		if err != nil {
			return nil, errPlanJSON
		}
	}
	// A plan that was cut short must not pass for one with fewer changes.
	if token, err := decoder.Token(); err != nil || token != json.Delim('}') {
		return nil, errPlanJSON
	}
	if err := plan.Validate(); err != nil {
		return nil, fmt.Errorf("the engine's plan cannot be used: %w", err)
	}
	return plan, nil
}

// skipped takes any JSON, and keeps nothing of it.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
