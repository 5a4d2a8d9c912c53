// Command provider is the Terraform provider that package ledger describes.
package main

import (
	cryptorand "crypto/rand"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/provideriac/provider-iac/test/chaos/ledger"
)

const (
	typeName = "ledger_object"

	// A call takes up to this long before its effect, and again after it, so that kills land on both sides.
	maxLatency = 100 * time.Millisecond
)

var (
	process = cryptorand.Text()

	objectType = tftypes.Object{AttributeTypes: map[string]tftypes.Type{
		"id": tftypes.String, "ledger": tftypes.String, "name": tftypes.String, "generation": tftypes.String, "parent": tftypes.String,
	}}
	replacedBy = []*tftypes.AttributePath{tftypes.NewAttributePath().WithAttributeName("generation")}
)

func main() {
	if strings.Contains(filepath.Base(os.Args[0]), "ledger5") {
		check(tf5server.Serve(ledger.Source(5), func() tfprotov5.ProviderServer { return server5{} }))
	} else {
		check(tf6server.Serve(ledger.Source(6), func() tfprotov6.ProviderServer { return server6{} }))
	}
}

// check crashes the provider on an error, which the test then sees as a failed run.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// An object is a resource's attributes. It is nil if the resource does not exist.
type object map[string]tftypes.Value

// An encoded value is a DynamicValue of either protocol.
type encoded interface {
	Unmarshal(typ tftypes.Type) (tftypes.Value, error)
}

func decode(e encoded) object {
	value := must(e.Unmarshal(objectType))
	if value.IsNull() {
		return nil
	}
	var attributes map[string]tftypes.Value
	check(value.As(&attributes))
	return attributes
}

func (o object) value() tftypes.Value {
	if o == nil {
		return tftypes.NewValue(objectType, nil)
	}
	return tftypes.NewValue(objectType, map[string]tftypes.Value(o))
}

// get returns "" for an attribute that is null or unknown.
func (o object) get(name string) string {
	var s string
	if o[name].IsKnown() {
		check(o[name].As(&s))
	}
	return s
}

func (o object) record(event ledger.Event) {
	check(ledger.Append(o.get("ledger"), ledger.Entry{
		Event: event, Time: time.Now(), Process: process, ID: o.get("id"), Name: o.get("name"), Generation: o.get("generation"), Parent: o.get("parent"),
	}))
}

func read(o object) object {
	deleted := func(e ledger.Entry) bool { return e.Event == ledger.Deleted && e.ID == o.get("id") }
	if slices.ContainsFunc(must(ledger.Read(o.get("ledger"))), deleted) {
		return nil
	}
	return o
}

func plan(prior, proposed object) object {
	if prior == nil && proposed != nil {
		proposed["id"] = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
		proposed.record(ledger.Planned)
	}
	return proposed
}

// apply finishes its call even if it is asked to stop, so that only a kill leaves a call unanswered.
func apply(prior, planned object) object {
	travel := func() { time.Sleep(rand.N(maxLatency)) } //nolint:gosec // A latency is no secret.
	switch {
	case prior == nil:
		planned["id"] = tftypes.NewValue(tftypes.String, cryptorand.Text())
		planned.record(ledger.Began)
		travel()
		planned.record(ledger.Made)
		travel()
		planned.record(ledger.Answered)
	case planned == nil:
		prior.record(ledger.Deleted)
		travel()
	default:
		planned.record(ledger.Updated)
		travel()
	}
	return planned
}
