package journal

import (
	"encoding/json"

	tfjson "github.com/hashicorp/terraform-json"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// terraform_data is built into the engine, so the journal sees no call of it. If a finished change
// to it were lost, the next plan would make that change again, and replace whatever has it in
// replace_triggered_by. Its attributes follow from the plan and its id, so they are rebuilt instead.

const builtinProvider = "terraform.io/builtin/terraform"

// builtinValues holds the planned arguments of a terraform_data, as a state file has them.
type builtinValues struct {
	Input    json.RawMessage `json:"input"`
	Triggers json.RawMessage `json:"triggers"`
}

// plannedBuiltin returns the arguments of a terraform_data, or nil if the resource is of another
// type or cannot be rebuilt. Provisioners says whether the planned change runs any.
func plannedBuiltin(rc *tfjson.ResourceChange, provisioners bool) *builtinValues {
	if rc.ProviderName != builtinProvider || rc.Type != "terraform_data" || len(markedPaths(rc.Change.AfterSensitive)) > 0 {
		return nil
	}
	for _, path := range markedPaths(rc.Change.AfterUnknown) {
		if len(path) == 0 || path[0] != "id" && path[0] != "output" {
			return nil
		}
	}
	after, _ := rc.Change.After.(map[string]any)
	triggers := after["triggers_replace"]
	// A plan's JSON does not tell a list from a tuple. With the wrong type the next plan replaces the
	// resource, which must not run its provisioners again unasked.
	if provisioners && triggers != nil && plainText(triggers) == "" {
		return nil
	}
	return &builtinValues{Input: withType(encode(after["input"])), Triggers: withType(encode(triggers))}
}

// withType encodes a value as a state file holds an attribute of any type.
func withType(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return value
	}
	implied, _ := ctyjson.ImpliedType(value) // The value has just been encoded.
	return encode(fields{"value": value, "type": encode(implied)})
}

// withEarlierType gives a planned argument the type that it had before, if its value fits that type.
// A plan's JSON does not tell a list from a tuple, or a map from an object, and code seldom changes which it uses.
func withEarlierType(argument, earlier json.RawMessage) json.RawMessage {
	var now, before fields
	_, _ = json.Unmarshal(argument, &now), json.Unmarshal(earlier, &before) // A null has no fields.
	t, err := ctyjson.UnmarshalType(before["type"])
	switch {
	case err != nil:
		return argument
	case sameJSON(now["value"], before["value"]):
		return earlier
	case t.HasDynamicTypes():
		return argument
	}
	value, err := ctyjson.Unmarshal(now["value"], t)
	if err != nil {
		return argument
	}
	// Decoding converts what it can, such as a number to a string.
	if again, err := ctyjson.Marshal(value, t); err != nil || !sameJSON(again, now["value"]) {
		return argument
	}
	return encode(fields{"value": now["value"], "type": before["type"]})
}

// answerBuiltins gives each finished create of a terraform_data the answer that the engine gave itself.
func (f *fold) answerBuiltins() {
	for i, op := range f.plan.Operations {
		o := &f.outcomes[i]
		if v := op.Builtin; v != nil && f.plan.kindOf(i).Action == run.Create && o.stage == run.Finished && o.id != "" {
			var old fields
			_ = json.Unmarshal(f.state.slots[op.address()].find("")["attributes"], &old) // There may be no old object.
			input := withEarlierType(v.Input, old["input"])
			attributes := fields{"id": encode(o.id), "input": input, "output": input, "triggers_replace": withEarlierType(v.Triggers, old["triggers_replace"])}
			o.call = &pastCall{answer: &answer{Object: &object{Attributes: encode(attributes)}}}
		}
	}
}

// updateBuiltin writes a finished update of a terraform_data, unless the state already has it.
func (f *fold) updateBuiltin(i int) {
	op := &f.plan.Operations[i]
	held := f.state.slots[op.address()].find("")
	var attributes, have, want fields
	if f.outcomes[i].stage != run.Finished || json.Unmarshal(held["attributes"], &attributes) != nil || attributes.text("id") != op.OldID {
		return
	}
	// Only the values are compared, because the engine knows the types better. A null has no fields.
	_, _ = json.Unmarshal(attributes["input"], &have), json.Unmarshal(op.Builtin.Input, &want)
	if !sameJSON(have["value"], want["value"]) {
		input := withEarlierType(op.Builtin.Input, attributes["input"])
		attributes["input"], attributes["output"] = input, input
		held["attributes"], f.changed = encode(attributes), true
	}
}
