package tfconfig

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// An Order says what each object in a tree of modules has to wait for. The engines work this out
// for themselves, and reveal it only in the states that they write.
//
// An object is named by its address without instance keys, such as module.net.aws_vpc.main,
// module.net.local.name or module.net.provider.aws.east. A module call has two names:
// "module.net (start)" comes before all that is in the module, and "module.net (end)" after it.
type Order map[string]*Node

// A Node is one object of an Order. Its JSON is part of the store's format.
type Node struct {
	// After names the objects that this object refers to. Some of them may not exist.
	After []string `json:"after,omitempty"`

	// Resource means that the object is a resource or a data source.
	Resource bool `json:"resource,omitempty"`

	// CreateBeforeDestroy is the resource's lifecycle argument of that name.
	CreateBeforeDestroy bool `json:"createBeforeDestroy,omitempty"`

	// Provisioners means that the resource has a provisioner that runs when it is created.
	Provisioners bool `json:"provisioners,omitempty"`

	// Varies means that the object's instances can differ, because it refers to count or each.
	Varies bool `json:"varies,omitempty"`
}

// Order reads the root module and all the modules that are installed for it.
func (r Root) Order() (Order, error) {
	installed, err := r.Installed()
	if err != nil {
		return nil, err
	}
	folders := map[string]string{"": r.folder}
	for _, m := range installed {
		if m.Key == "" {
			continue
		}
		prefix := "module." + strings.ReplaceAll(m.Key, ".", ".module.") + "."
		if folders[prefix], err = r.source.resolve(join(r.folder, m.Dir)); err != nil {
			return nil, err
		}
	}
	order, parsed := Order{}, map[string][]hcl.Body{}
	for _, prefix := range slices.Sorted(maps.Keys(folders)) {
		folder := folders[prefix]
		if parsed[folder] == nil {
			err := r.source.parseFiles(folder, func(_ string, _ []byte, body hcl.Body) { parsed[folder] = append(parsed[folder], body) })
			if err != nil {
				return nil, err
			}
		}
		for _, body := range parsed[folder] {
			orderReader{order: order, prefix: prefix}.file(body)
		}
	}
	for _, node := range order {
		slices.Sort(node.After)
		node.After = slices.Compact(node.After)
	}
	return order, nil
}

// Dependencies returns, sorted, the resources and data sources that an object has to wait for,
// directly or not.
func (o Order) Dependencies(name string) []string {
	var found []string
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		node := o[queue[0]]
		if node == nil {
			continue
		}
		if node.Resource && queue[0] != name {
			found = append(found, queue[0])
		}
		for _, next := range node.After {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	slices.Sort(found)
	return found
}

// Dependents returns the objects that have to wait for any of some objects, directly or not.
func (o Order) Dependents(names []string) map[string]bool {
	before := map[string][]string{}
	for name, node := range o {
		for _, earlier := range cmp.Or(node, &Node{}).After {
			before[earlier] = append(before[earlier], name)
		}
	}
	found := map[string]bool{}
	for queue := slices.Compact(slices.Sorted(slices.Values(names))); len(queue) > 0; queue = queue[1:] {
		for _, next := range before[queue[0]] {
			if !found[next] {
				found[next], queue = true, append(queue, next)
			}
		}
	}
	return found
}

// An orderReader adds the objects of one module to an Order. The prefix is empty for the root
// module, and otherwise like "module.net.".
type orderReader struct {
	order  Order
	prefix string
}

func (r orderReader) file(body hcl.Body) {
	for kind, prefix := range map[string]string{"resource": "", "data": "data.", "ephemeral": "ephemeral."} {
		for _, b := range blocks(body, kind, 2) {
			r.resource(prefix+b.Labels[0]+"."+b.Labels[1], kind != "ephemeral", b.Body)
		}
	}
	for _, b := range blocks(body, "locals", 0) {
		locals, _ := b.Body.JustAttributes() // The engine has accepted the block.
		for name, a := range locals {
			r.refer(r.declare("local."+name), traversalsIn(a.Expr))
		}
	}
	for _, b := range blocks(body, "variable", 1) {
		r.declare("var." + b.Labels[0])
	}
	for _, b := range blocks(body, "output", 1) {
		r.block(r.declare("output."+b.Labels[0]), b.Body)
		if r.prefix != "" {
			whole := r.order.node(strings.TrimSuffix(r.prefix, "."))
			whole.After = append(whole.After, r.prefix+"output."+b.Labels[0])
		}
	}
	for _, b := range blocks(body, "provider", 1) {
		name := "provider." + b.Labels[0]
		if alias := attribute(b.Body, "alias"); alias != nil {
			text, _ := literal(alias)
			name += "." + text
		}
		r.block(r.declare(name), b.Body)
	}
	for _, b := range blocks(body, "module", 1) {
		r.call(r.prefix+"module."+b.Labels[0], b.Body)
	}
}

func (o Order) node(name string) *Node {
	if o[name] == nil {
		o[name] = &Node{}
	}
	return o[name]
}

// declare returns the node of an object in the module, and places it between the module's start and end.
func (r orderReader) declare(name string) *Node {
	node := r.order.node(r.prefix + name)
	if call := strings.TrimSuffix(r.prefix, "."); call != "" {
		end := r.order.node(call + " (end)")
		node.After, end.After = append(node.After, call+" (start)"), append(end.After, r.prefix+name)
	}
	return node
}

func (r orderReader) resource(name string, inState bool, body hcl.Body) {
	node := r.declare(name)
	node.Resource = inState
	r.block(node, body)
	for _, b := range blocks(body, "lifecycle", 0) {
		if expr := attribute(b.Body, "create_before_destroy"); expr != nil {
			node.CreateBeforeDestroy = !isFalse(expr)
		}
	}
	for _, b := range blocks(body, "provisioner", 1) {
		when := attribute(b.Body, "when")
		node.Provisioners = node.Provisioners || !slices.Equal(steps(unquoted(when)), []string{"destroy"})
	}
}

func (r orderReader) call(name string, body hcl.Body) {
	local := strings.TrimPrefix(name, r.prefix)
	start := r.declare(local + " (start)")
	r.declare(local + " (end)")
	arguments, _ := body.JustAttributes() // The engine has accepted the block.
	for argument, a := range arguments {
		switch argument {
		case "source", "version", "providers":
		case "count", "for_each":
			r.refer(start, traversalsIn(a.Expr))
		case "depends_on":
			r.dependOn(start, a.Expr)
		default:
			r.refer(r.order.node(name+".var."+argument), traversalsIn(a.Expr))
		}
	}
}

// block adds all the references in a block.
func (r orderReader) block(node *Node, body hcl.Body) {
	native, ok := body.(*hclsyntax.Body)
	if !ok {
		// In JSON a nested block is an attribute, whose references are found with it.
		arguments, _ := body.JustAttributes()
		for name, a := range arguments {
			r.argument(node, name, a.Expr)
		}
		return
	}
	for name, a := range native.Attributes {
		r.argument(node, name, a.Expr)
	}
	for _, nested := range native.Blocks {
		r.block(node, nested.Body)
	}
}

func (r orderReader) argument(node *Node, name string, expr hcl.Expression) {
	switch name {
	case "ignore_changes":
	case "depends_on":
		r.dependOn(node, expr)
	default:
		r.refer(node, traversalsIn(expr))
	}
}

// dependOn adds the references of a depends_on, in which a module stands for all that is in it.
func (r orderReader) dependOn(node *Node, list hcl.Expression) {
	items, _ := hcl.ExprList(list) // The engine has accepted the list.
	for _, item := range items {
		names := steps(unquoted(item))
		if len(names) == 2 && names[0] == "module" {
			node.After = append(node.After, r.prefix+"module."+names[1]+" (end)")
		} else {
			r.referTo(node, names)
		}
	}
}

// traversalsIn returns the references in an expression. The templates in a JSON file have not been
// parsed yet, so each has to be checked against the limits first.
func traversalsIn(expr hcl.Expression) []hcl.Traversal {
	if _, native := expr.(hclsyntax.Expression); native {
		return expr.Variables()
	}
	parts, listDiags := hcl.ExprList(expr)
	pairs, mapDiags := hcl.ExprMap(expr)
	if listDiags.HasErrors() && mapDiags.HasErrors() {
		text, _ := primitive(valueOf(expr))
		marker := "END" + rand.Text()
		if !isTemplate(text) || checkLimits([]byte("<<"+marker+"\n"+text+"\n"+marker+"\n"), false) != nil {
			return nil
		}
		return expr.Variables()
	}
	for _, pair := range pairs {
		parts = append(parts, pair.Key, pair.Value)
	}
	var found []hcl.Traversal
	for _, part := range parts {
		found = append(found, traversalsIn(part)...)
	}
	return found
}

func (r orderReader) refer(node *Node, references []hcl.Traversal) {
	for _, reference := range references {
		r.referTo(node, steps(&hclsyntax.ScopeTraversalExpr{Traversal: reference}))
	}
}

func (r orderReader) referTo(node *Node, names []string) {
	switch {
	case len(names) < 2:
	case names[0] == "count" || names[0] == "each":
		node.Varies = true
	case names[0] == "module" && len(names) > 2:
		node.After = append(node.After, r.prefix+"module."+names[1]+".output."+names[2])
	case (names[0] == "data" || names[0] == "ephemeral") && len(names) > 2:
		node.After = append(node.After, r.prefix+strings.Join(names[:3], "."))
	default:
		node.After = append(node.After, r.prefix+names[0]+"."+names[1])
	}
}
