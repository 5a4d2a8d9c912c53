package differential

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// A step is planned both ways from one state. The outcomes must be equal.
type step struct {
	name string

	// code replaces main.tf, if it is set.
	code    string
	destroy bool

	// changes are what the plan must do, and fails is part of its error.
	changes []string
	fails   string
}

// A document is a whole plan or state.
type document map[string]any

func (b *bench) parse(content []byte) document {
	b.t.Helper()
	d := json.NewDecoder(bytes.NewReader(content))
	d.UseNumber()
	var doc document
	must(b.t, d.Decode(&doc))
	return doc
}

// ignoring drops the members with these names, and sorts what the engines list in no fixed order.
func ignoring(names ...string) cmp.Option {
	unordered := func(p cmp.Path) bool {
		member, ok := p.Index(-2).(cmp.MapIndex)
		return ok && slices.Contains([]string{"relevant_attributes", "check_results", "replace_paths", "sensitive_attributes"}, member.Key().String())
	}
	return cmp.Options{
		cmpopts.IgnoreMapEntries(func(name string, _ any) bool { return slices.Contains(names, name) }),
		cmp.FilterPath(unordered, cmpopts.SortSlices(func(a, b any) bool {
			x, errX := json.Marshal(a)
			y, errY := json.Marshal(b)
			return errors.Join(errX, errY) == nil && bytes.Compare(x, y) < 0
		})),
	}
}

type outcome struct {
	Plan             document
	Errors, Warnings []string
	Changes          []string
}

func (b *bench) outcome(box sandbox.Sandbox, planFile string, destroy bool) outcome {
	b.t.Helper()
	var o outcome
	cmd := b.command(planFile)
	cmd.Destroy = destroy
	cmd.Stream.Log = func(line string) {
		if strings.HasPrefix(line, "Warning") {
			o.Warnings = append(o.Warnings, line)
		}
	}
	_, err := b.cli.Plan(b.t.Context(), box, cmd)
	slices.Sort(o.Warnings)
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		for _, d := range failure.Diagnostics {
			o.Errors = append(o.Errors, d.String())
		}
		slices.Sort(o.Errors)
		return o
	}
	must(b.t, err)

	// CLI.Show would drop the members that its library does not know.
	show, err := box.Command(b.t.Context(), b.dir, b.program, "show", "-json", cmd.PlanFile)
	must(b.t, err)
	shown, err := show.Output()
	must(b.t, err)
	o.Plan = b.parse(shown)
	var plan tfjson.Plan
	must(b.t, json.Unmarshal(shown, &plan))
	for _, c := range engine.Analyse(&plan).Changes {
		o.Changes = append(o.Changes, strings.ToLower(string(c.Action))+" "+c.Address)
	}
	return o
}

// planBoth saves the plans "plain" and "fast", and returns the accelerated box.
func (b *bench) planBoth(s step) sandbox.Sandbox {
	b.t.Helper()
	if s.code != "" {
		b.write("main.tf", s.code)
	}
	if b.read(".terraform.lock.hcl") == "" {
		b.init(b.box)
	}
	_, fast := b.accelerate(b.t.Context())
	want, got := b.outcome(b.box, "plain", s.destroy), b.outcome(fast, "fast", s.destroy)
	same(b.t, s.name+": the plan", want, got, ignoring("timestamp"))
	if all := strings.Join(got.Errors, "\n"); (all == "") != (s.fails == "") || !strings.Contains(all, s.fails) {
		b.t.Fatalf("%s: want the error %q, got %q", s.name, s.fails, all)
	}
	same(b.t, s.name+": the changes", s.changes, got.Changes, cmpopts.SortSlices(strings.Compare))
	return fast
}

// applied applies a saved plan, and returns the state.
func (b *bench) applied(box sandbox.Sandbox, planFile string) document {
	b.t.Helper()
	must(b.t, b.cli.Apply(b.t.Context(), box, b.command(planFile)))
	state := b.parse([]byte(b.read(stateFile)))
	// The lineage is random, and the serial counts how often the engine happened to save.
	delete(state, "lineage")
	delete(state, "serial")
	return state
}

// both takes a step whose resources are all files in the module's folder, so that an
// apply can be undone. Each side applies the other's plan. The attributes in random
// may differ.
func (b *bench) both(s step, random ...string) {
	b.t.Helper()
	fast := b.planBoth(s)
	before := b.files()
	want := b.applied(b.box, "fast")
	for name := range b.files() {
		must(b.t, os.Remove(b.path(name)))
	}
	for name, content := range before {
		b.write(name, content)
	}
	same(b.t, s.name+": the state", want, b.applied(fast, "plain"), ignoring(random...))
}

func (b *bench) files() map[string]string {
	b.t.Helper()
	entries, err := os.ReadDir(b.dir)
	must(b.t, err)
	files := map[string]string{}
	for _, e := range entries {
		if !e.IsDir() && filepath.Ext(e.Name()) != ".log" {
			files[e.Name()] = b.read(e.Name())
		}
	}
	return files
}

// remote creates, repairs and destroys resources that cannot be made twice. The sides
// take turns: what one repairs must be what the other created, but for counters.
func (b *bench) remote(code string, addresses []string, drifts string, tamper func(), counters ...string) {
	b.t.Helper()
	each := func(action string) []string {
		changes := make([]string, len(addresses))
		for i, address := range addresses {
			changes[i] = action + " " + address
		}
		return changes
	}
	created := b.applied(b.planBoth(step{name: "create", code: code, changes: each("create")}), "fast")
	tamper()
	b.planBoth(step{name: "drift", changes: []string{"update " + drifts}})
	same(b.t, "the state", created, b.applied(b.box, "plain"), ignoring(counters...))
	left := b.applied(b.planBoth(step{name: "destroy", destroy: true, changes: each("delete")}), "fast")
	same(b.t, "the resources that are left", document{"resources": []any{}}, document{"resources": left["resources"]})
}
