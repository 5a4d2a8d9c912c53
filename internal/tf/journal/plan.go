package journal

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A Plan is what the journal has to know of a saved plan. Its JSON is part of the store's format.
type Plan struct {
	// State is the state that the plan was made from.
	State run.StateSummary `json:"state"`

	Operations []operation    `json:"operations,omitempty"`
	Groups     []group        `json:"groups,omitempty"`
	Arrivals   []arrival      `json:"arrivals,omitempty"`
	Order      tfconfig.Order `json:"order,omitempty"`
}

// An operation is one create, update or delete. A replacement is two operations.
type operation struct {
	place

	// Group is an index into the plan's groups.
	Group int `json:"group"`

	// Deposed is set if the operation deletes an object that an earlier apply has deposed.
	Deposed string `json:"deposed,omitempty"`

	// Replaces means that the operation is half of a replacement, and CreateFirst that the old
	// object is deleted last. OldID is the id of the object that was there before, if it has one.
	Replaces    bool   `json:"replaces,omitempty"`
	CreateFirst bool   `json:"createFirst,omitempty"`
	OldID       string `json:"oldID,omitempty"`

	// Hint says how to find the object of a create in the cloud.
	Hint string `json:"hint,omitempty"`

	// Builtin is set for the create or the update of a terraform_data that a fold can rebuild.
	Builtin *builtinValues `json:"builtin,omitempty"`
}

// A group holds the operations whose calls cannot be told apart by what the plan knows of them.
type group struct {
	kind

	// Digest covers the values that the plan has for the attributes in Names.
	Names  []string `json:"names,omitempty"`
	Digest string   `json:"digest"`

	// Sensitive lists the paths that the plan marks as sensitive in any of the operations.
	Sensitive [][]string `json:"sensitive,omitempty"`

	// Secret names the attributes that are computed from a secret input in any of the operations.
	// Hints leave them out.
	Secret []string `json:"secret,omitempty"`
}

// A kind is what a call says about itself, apart from its values.
type kind struct {
	Provider string     `json:"provider"`
	Type     string     `json:"type"`
	Action   run.Action `json:"action"`
}

// An arrival is an object that the plan moves or imports. The engine does both without a call,
// before it starts on any operation.
type arrival struct {
	place

	// From is the address that a moved object had.
	From string `json:"from,omitempty"`

	// Object is the instance as a state file holds it. It is set for an import and for a move to
	// another type, unless the plan file is encrypted.
	Object fields `json:"object,omitempty"`
}

// Inputs are what a Plan is made from.
type Inputs struct {
	Plan  *tfjson.Plan
	State run.StateSummary
	Order tfconfig.Order

	// Refreshed returns the state inside the plan file, or nil if that cannot be read.
	Refreshed func() []byte

	// Secrecy says which attributes are computed from a secret input.
	Secrecy tfconfig.Secrecy
}

// NewPlan describes a saved plan. It takes over in.Order.
func NewPlan(in Inputs) *Plan {
	b := &planBuilder{
		plan: &Plan{State: in.State, Order: in.Order}, refreshed: in.Refreshed, secrecy: in.Secrecy,
		configs: map[string]providerConfig{}, groups: map[groupKey]int{},
	}
	if config := in.Plan.Config; config != nil {
		b.readProviders(config, "", config.RootModule)
	}
	for _, rc := range in.Plan.ResourceChanges {
		if rc.Mode == tfjson.ManagedResourceMode && rc.Change != nil {
			b.add(rc)
		}
	}
	return b.plan
}

type planBuilder struct {
	plan    *Plan
	configs map[string]providerConfig
	groups  map[groupKey]int
	secrecy tfconfig.Secrecy

	// refreshed is called at most once, and its result is kept in prior.
	refreshed func() []byte
	prior     *stateFile
}

type groupKey struct {
	kind

	digest string
}

// A providerConfig names a provider block. The module is empty or ends with a dot, and the alias
// is empty or starts with one.
type providerConfig struct{ module, name, alias string }

func (c providerConfig) node() string { return c.module + "provider." + c.name + c.alias }

// readProviders finds the provider block of each resource, which also comes before the resource
// in the plan's order.
func (b *planBuilder) readProviders(config *tfjson.Config, prefix string, module *tfjson.ConfigModule) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		p, node := config.ProviderConfigs[r.ProviderConfigKey], b.plan.Order[prefix+r.Address]
		if p == nil || node == nil {
			continue
		}
		c := providerConfig{name: p.Name}
		if p.Alias != "" {
			c.alias = "." + p.Alias
		}
		if p.ModuleAddress != "" {
			c.module = p.ModuleAddress + "."
		}
		if b.plan.Order[c.node()] == nil {
			c.module = "" // A module that only requires a provider gets the root's default.
		}
		b.configs[prefix+r.Address], node.After = c, append(node.After, c.node())
	}
	for name, call := range module.ModuleCalls {
		b.readProviders(config, prefix+"module."+name+".", call.Module)
	}
}

func (b *planBuilder) add(rc *tfjson.ResourceChange) {
	at := place{Module: rc.ModuleAddress, Type: rc.Type, Name: rc.Name, Key: keyOf(rc.Index)}
	c := b.configs[at.block()]
	at.Provider = c.module + `provider["` + rc.ProviderName + `"]` + c.alias
	if node := b.plan.Order[c.node()]; node != nil {
		at.ProviderVaries = node.Varies
	}
	b.addArrival(at, rc)

	actions := rc.Change.Actions
	for _, planned := range actions {
		action := run.Action(planned)
		if action != run.Create && action != run.Update && action != run.Delete {
			continue
		}
		op := operation{place: at, Deposed: rc.DeposedKey, Replaces: len(actions) > 1, CreateFirst: actions.CreateBeforeDestroy()}
		before, _ := rc.Change.Before.(map[string]any)
		op.OldID, _ = before["id"].(string)
		values, sensitive := before, markedPaths(rc.Change.AfterSensitive)
		var secret []string
		switch action {
		case run.Create:
			values, _ = rc.Change.After.(map[string]any)
			secret = b.secretAttributes(rc)
			op.Hint = hintOf(values, slices.Concat(sensitive, asPaths(secret)))
		case run.Delete:
			sensitive = markedPaths(rc.Change.BeforeSensitive)
		default:
		}
		op.Group = b.groupOf(kind{Provider: rc.ProviderName, Type: rc.Type, Action: action}, landmarks(values, action), sensitive)
		g := &b.plan.Groups[op.Group]
		g.Secret = slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.Secret, secret))))
		if node := b.plan.Order[at.block()]; action != run.Delete {
			op.Builtin = plannedBuiltin(rc, action == run.Create && node != nil && node.Provisioners)
		}
		b.plan.Operations = append(b.plan.Operations, op)
	}
}

// secretAttributes names a new object's attributes that have a part which is computed from a secret.
func (b *planBuilder) secretAttributes(rc *tfjson.ResourceChange) []string {
	var names []string
	for _, values := range []any{rc.Change.After, rc.Change.AfterUnknown} {
		attributes, _ := values.(map[string]any)
		for _, path := range markedPaths(b.secrecy.Mask(rc.Address, attributes)) {
			if len(path) == 0 {
				names = append(names, sortedNames(attributes)...)
			} else {
				names = append(names, path[0])
			}
		}
	}
	return names
}

func asPaths(attributes []string) [][]string {
	paths := make([][]string, len(attributes))
	for i, name := range attributes {
		paths[i] = []string{name}
	}
	return paths
}

func (b *planBuilder) addArrival(at place, rc *tfjson.ResourceChange) {
	a := arrival{place: at}
	if rc.PreviousAddress != rc.Address {
		a.From = rc.PreviousAddress
	}
	if a.From == "" && rc.Change.Importing == nil {
		return
	}
	if typeOf(a.From) != rc.Type {
		if b.prior == nil {
			b.prior, _ = parseState(b.refreshed()) // A state that cannot be read counts as empty.
			b.prior = cmp.Or(b.prior, &stateFile{})
		}
		a.Object = b.prior.slots[at.address()].find("")
	}
	b.plan.Arrivals = append(b.plan.Arrivals, a)
}

func (b *planBuilder) groupOf(k kind, values map[string]string, sensitive [][]string) int {
	names := sortedNames(values)
	key := groupKey{kind: k, digest: digestOf(values, names)}
	i, known := b.groups[key]
	if !known {
		i = len(b.plan.Groups)
		b.groups[key], b.plan.Groups = i, append(b.plan.Groups, group{kind: k, Names: names, Digest: key.digest})
	}
	g := &b.plan.Groups[i]
	for _, path := range sensitive {
		if !slices.ContainsFunc(g.Sensitive, func(have []string) bool { return slices.Equal(have, path) }) {
			g.Sensitive = append(g.Sensitive, path)
		}
	}
	return i
}

func (p *Plan) kindOf(op int) kind { return p.Groups[p.Operations[op].Group].kind }

// node returns what the code says about an operation's resource.
func (p *Plan) node(op int) tfconfig.Node {
	if node := p.Order[p.Operations[op].block()]; node != nil {
		return *node
	}
	return tfconfig.Node{}
}

// stateOnly matches the providers whose resources make nothing that outlives the state.
var stateOnly = regexp.MustCompile(`^(terraform\.io/builtin/terraform|registry\.(terraform\.io|opentofu\.org)/(hashicorp|opentofu)/(random|null|tls|time|local))$`)

// A place is the address of a resource instance, in the parts that a state file has.
type place struct {
	Module string          `json:"module,omitempty"`
	Type   string          `json:"type"`
	Name   string          `json:"name"`
	Key    json.RawMessage `json:"key,omitempty"`

	// Provider is the address of the provider block. ProviderVaries means that the block has
	// for_each, so that instances of one resource can be in different accounts.
	Provider       string `json:"provider"`
	ProviderVaries bool   `json:"providerVaries,omitempty"`
}

func keyOf(index any) json.RawMessage {
	if index == nil {
		return nil
	}
	return encode(index)
}

// instanceKey matches the key of an instance in an address.
var instanceKey = regexp.MustCompile(`\[("(\\.|[^"\\])*"|\d+)\]`)

// block returns the address of the resource's block, which has no instance keys.
func (p *place) block() string {
	if p.Module == "" {
		return p.Type + "." + p.Name
	}
	return instanceKey.ReplaceAllString(p.Module, "") + "." + p.Type + "." + p.Name
}

func (p *place) address() string { return addressOf(p.Module, p.Type+"."+p.Name, p.Key) }

// typeOf returns the resource type in an address.
func typeOf(address string) string {
	names := strings.Split(instanceKey.ReplaceAllString(address, ""), ".")
	return names[max(len(names)-2, 0)]
}
