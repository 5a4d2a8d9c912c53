package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// fields are a JSON object whose values stay as they are, so that a fold keeps whatever a later
// engine adds to its state files.
type fields map[string]json.RawMessage

// text returns a field that is a string, or "".
func (f fields) text(name string) string {
	var text string
	_ = json.Unmarshal(f[name], &text) // A missing field is empty.
	return text
}

// setText sets a field, or removes it if the text is empty.
func (f fields) setText(name, text string) {
	delete(f, name)
	if text != "" {
		f[name] = encode(text)
	}
}

// idOf returns the attribute "id" of an object, or "".
func idOf(attributes json.RawMessage) string {
	var f fields
	_ = json.Unmarshal(attributes, &f) // Without attributes there is no id.
	return f.text("id")
}

func sameJSON(a, b json.RawMessage) bool {
	decode := func(text json.RawMessage) (tree any) {
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		_ = d.Decode(&tree) // Missing text equals null.
		return tree
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

// A stateFile is a state that can be edited by address.
type stateFile struct {
	top   fields
	slots map[string]*slot
}

// A slot holds the objects at one address: the current object, and any deposed objects.
type slot struct {
	// resource holds the fields of the slot's resource, apart from its instances.
	resource fields
	objects  []fields
}

// parseState reads a decrypted state. No content is an empty state.
func parseState(content []byte) (*stateFile, error) {
	s := &stateFile{top: fields{"version": encode(4), "outputs": encode(fields{})}, slots: map[string]*slot{}}
	if len(bytes.TrimSpace(content)) == 0 {
		return s, nil
	}
	// The parser's own message could quote the state.
	unreadable := errors.New("the state is not a whole state file in JSON")
	var resources []fields
	if json.Unmarshal(content, &s.top) != nil || s.top == nil || s.top["resources"] != nil && json.Unmarshal(s.top["resources"], &resources) != nil {
		return nil, unreadable
	}
	for _, r := range resources {
		var objects []fields
		if json.Unmarshal(r["instances"], &objects) != nil || slices.ContainsFunc(objects, func(o fields) bool { return o == nil }) {
			return nil, unreadable
		}
		delete(r, "instances")
		for _, o := range objects {
			address := resourceAddress(r, o["index_key"])
			if s.slots[address] == nil {
				s.slots[address] = &slot{resource: r}
			}
			s.slots[address].objects = append(s.slots[address].objects, o)
		}
	}
	return s, nil
}

func resourceAddress(resource fields, key json.RawMessage) string {
	name := resource.text("type") + "." + resource.text("name")
	if mode := resource.text("mode"); mode != "managed" {
		name = mode + "." + name
	}
	return addressOf(resource.text("module"), name, key)
}

func addressOf(module, address string, key json.RawMessage) string {
	if module != "" {
		address = module + "." + address
	}
	var name string
	switch {
	case key == nil:
		return address
	case json.Unmarshal(key, &name) == nil:
		key = hclwrite.TokensForValue(cty.StringVal(name)).Bytes()
	}
	return address + "[" + string(key) + "]"
}

// find returns the object with a deposed key, which is "" for the current object, or nil.
func (s *slot) find(deposed string) fields {
	if s == nil {
		return nil
	}
	for _, o := range s.objects {
		if o.text("deposed") == deposed {
			return o
		}
	}
	return nil
}

// remove takes out the object with a deposed key, and reports whether there was one.
func (s *slot) remove(deposed string) bool {
	if s.find(deposed) == nil {
		return false
	}
	s.objects = slices.DeleteFunc(s.objects, func(o fields) bool { return o.text("deposed") == deposed })
	return true
}

// objects returns a copy of every object, by its address and its deposed key.
func (s *stateFile) objects() map[[2]string]fields {
	all := map[[2]string]fields{}
	for address, held := range s.slots {
		for _, o := range held.objects {
			all[[2]string{address, o.text("deposed")}] = maps.Clone(o)
		}
	}
	return all
}

// sameObject compares what a provider has said of two objects, and whether they are tainted.
func sameObject(a, b fields) bool {
	return a.text("status") == b.text("status") && a.text("private") == b.text("private") &&
		(bytes.Equal(a["attributes"], b["attributes"]) || sameJSON(a["attributes"], b["attributes"]))
}

// add puts an object at a place.
func (s *stateFile) add(at *place, o fields) {
	address := at.address()
	if s.slots[address] == nil {
		r := fields{"mode": encode("managed"), "type": encode(at.Type), "name": encode(at.Name), "provider": encode(at.Provider)}
		r.setText("module", at.Module)
		s.slots[address] = &slot{resource: r}
	}
	delete(o, "index_key")
	if at.Key != nil {
		o["index_key"] = at.Key
	}
	s.slots[address].objects = append(s.slots[address].objects, o)
}

// render returns the state file.
func (s *stateFile) render() []byte {
	byResource := map[string][]*slot{}
	for _, address := range sortedNames(s.slots) {
		if slot := s.slots[address]; len(slot.objects) > 0 {
			name := resourceAddress(slot.resource, nil)
			byResource[name] = append(byResource[name], slot)
		}
	}
	resources := []fields{}
	for _, name := range sortedNames(byResource) {
		resources = append(resources, renderResource(byResource[name]))
	}
	top := maps.Clone(s.top)
	top["resources"] = encode(resources)
	return encode(top)
}

// renderResource joins the slots of one resource. A provider with for_each is named by each
// instance, and any other by the resource. The engine refuses a mixture.
func renderResource(slots []*slot) fields {
	resource := maps.Clone(slots[0].resource)
	var objects []fields
	for _, s := range slots {
		objects = append(objects, s.objects...)
	}
	if slices.ContainsFunc(objects, func(o fields) bool { return o["provider"] != nil }) {
		delete(resource, "provider")
		for _, s := range slots {
			for _, o := range s.objects {
				if o["provider"] == nil {
					o.setText("provider", s.resource.text("provider"))
				}
			}
		}
	}
	resource["instances"] = encode(objects)
	return resource
}
