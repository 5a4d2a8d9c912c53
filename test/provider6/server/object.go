package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/provideriac/provider-iac/test/provider6"
)

const objectType = "six_object"

var objectSchema = &tf.Schema{Version: 3, Block: &tf.SchemaBlock{Attributes: []*tf.SchemaAttribute{
	{Name: "cloud", Type: tftypes.String, Required: true},
	computed("id"), optional("name"), optional("parent"), optional("note"), optional("hold"), optional("fail"),
	{Name: "secret", Type: tftypes.String, Computed: true, Sensitive: true},
	{Name: "logins", Optional: true, NestedType: &tf.SchemaObject{Nesting: tf.SchemaObjectNestingModeList, Attributes: []*tf.SchemaAttribute{
		optional("user"), {Name: "password", Type: tftypes.String, Optional: true, Sensitive: true},
	}}},
}}}

// cloudFile returns the path of the file that stands for an object.
func cloudFile(o object) string {
	return filepath.Join(stringOf(o["cloud"]), stringOf(o["id"])+provider6.ObjectSuffix)
}

func record(o object, event string) {
	f := must(os.OpenFile(filepath.Join(stringOf(o["cloud"]), provider6.Ledger), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	must(fmt.Fprintln(f, event, stringOf(o["id"]), stringOf(o["name"])))
	check(f.Close())
}

func readObject(req *tf.ReadResourceRequest) *tf.ReadResourceResponse {
	o := decode(objectSchema, req.CurrentState)
	if string(req.Private) != stringOf(o["id"]) {
		return &tf.ReadResourceResponse{NewState: req.CurrentState, Diagnostics: failure("The object's private data is missing")}
	}
	if _, err := os.Stat(cloudFile(o)); err != nil {
		return &tf.ReadResourceResponse{NewState: encode(objectSchema, nil)}
	}
	return &tf.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private}
}

func planObject(req *tf.PlanResourceChangeRequest) *tf.PlanResourceChangeResponse {
	o, prior := decode(objectSchema, req.ProposedNewState), decode(objectSchema, req.PriorState)
	res := &tf.PlanResourceChangeResponse{PlannedPrivate: req.PriorPrivate}
	if o != nil && prior == nil {
		o["id"] = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
		o["secret"] = o["id"]
	}
	for _, name := range []string{"name", "parent"} {
		if o != nil && prior != nil && !o[name].Equal(prior[name]) {
			res.RequiresReplace = append(res.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
		}
	}
	res.PlannedState = encode(objectSchema, o)
	return res
}

func applyObject(ctx context.Context, req *tf.ApplyResourceChangeRequest) *tf.ApplyResourceChangeResponse {
	o, prior := decode(objectSchema, req.PlannedState), decode(objectSchema, req.PriorState)
	switch {
	case o == nil:
		return deleteObject(req, prior)
	case prior != nil:
		record(o, "update")
		return &tf.ApplyResourceChangeResponse{NewState: req.PlannedState, Private: req.PlannedPrivate}
	case stringOf(o["fail"]) == "before":
		return &tf.ApplyResourceChangeResponse{NewState: req.PriorState, Diagnostics: failure("The object was not made")}
	}
	o["id"], o["secret"] = text(rand.Text()), text(rand.Text())
	check(os.WriteFile(cloudFile(o), []byte(stringOf(o["parent"])), 0o600))
	record(o, "create")
	for hold := stringOf(o["hold"]); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(hold); err != nil {
			break
		}
	}
	res := &tf.ApplyResourceChangeResponse{NewState: encode(objectSchema, o), Private: []byte(stringOf(o["id"]))}
	switch stringOf(o["fail"]) {
	case "after":
		res.Diagnostics = failure("The object is only half made")
	case "crash":
		panic("six was told to crash")
	}
	return res
}

// deleteObject refuses to delete an object that has a child.
func deleteObject(req *tf.ApplyResourceChangeRequest, o object) *tf.ApplyResourceChangeResponse {
	id := stringOf(o["id"])
	refused := &tf.ApplyResourceChangeResponse{NewState: req.PriorState, Private: req.PlannedPrivate}
	for _, other := range must(filepath.Glob(filepath.Join(stringOf(o["cloud"]), "*"+provider6.ObjectSuffix))) {
		if parent, _ := os.ReadFile(other); string(parent) == id {
			refused.Diagnostics = failure("The object still has a child")
			return refused
		}
	}
	check(os.RemoveAll(cloudFile(o)))
	record(o, "delete")
	return &tf.ApplyResourceChangeResponse{NewState: req.PlannedState}
}
