package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// maxSize bounds a journal once it is unpacked. It is the size of the largest state.
const maxSize = 512 << 20

var errMalformed = fmt.Errorf("the journal makes no sense: %w", blob.ErrDamaged)

// A History is what a journal says about its apply.
type History struct {
	plan    *Plan
	proxied map[string]bool

	// end is nil unless the engine was seen to exit.
	end *end

	// outcomes has an element for each of the plan's operations.
	outcomes []outcome
	calls    []*pastCall
	matched  map[*pastCall]bool

	// members lists the operations of each group.
	members [][]int

	// searched counts the operations that candidates has looked at.
	searched int
}

// An outcome is what is known of one operation.
type outcome struct {
	// stage and id come from the engine's last step.
	stage run.Stage
	id    string

	call *pastCall

	// guessed means that the call may belong to another operation, whose object would differ.
	guessed bool
}

type pastCall struct {
	begin

	answer *answer
}

// Read replays a stored journal. If the journal is malformed, the error wraps blob.ErrDamaged.
func Read(ctx context.Context, blobs blob.Loader, stored []*blob.Blob) (*History, error) {
	var text bytes.Buffer
	for _, segment := range stored {
		err := blob.Stream(ctx, blobs, segment, func(r io.Reader) error {
			_, err := text.ReadFrom(io.LimitReader(r, int64(maxSize+1-text.Len())))
			return err
		})
		if err != nil {
			return nil, err
		}
		if text.Len() > maxSize {
			return nil, errMalformed
		}
	}
	return replay([][]byte{text.Bytes()})
}

func replay(texts [][]byte) (*History, error) {
	h := &History{plan: &Plan{}, matched: map[*pastCall]bool{}}
	for _, text := range texts {
		for line := range bytes.Lines(text) {
			var e entry
			if json.Unmarshal(line, &e) != nil || !h.add(e) {
				return nil, errMalformed
			}
		}
	}
	return h, nil
}

func within[T any](i int, list []T) bool { return i >= 0 && i < len(list) }

// add takes an entry, and reports whether it makes sense. A Job's pod can send anything.
func (h *History) add(e entry) bool {
	switch {
	case e.Header != nil:
		return h.outcomes == nil && e.Header.Plan != nil && h.start(e.Header)
	case e.Step != nil && within(e.Step.Operation, h.outcomes):
		o := &h.outcomes[e.Step.Operation]
		o.stage, o.id = e.Step.Stage, e.Step.ID
	case e.Begin != nil && !slices.ContainsFunc(e.Begin.Groups, func(g int) bool { return !within(g, h.members) }):
		h.calls = append(h.calls, &pastCall{begin: *e.Begin})
	case e.Answer != nil && within(e.Answer.Call, h.calls):
		h.calls[e.Answer.Call].answer = e.Answer
	case e.Match != nil && within(e.Match.Call, h.calls) && within(e.Match.Operation, h.outcomes):
		h.join(h.calls[e.Match.Call], e.Match.Operation)
	case e.End != nil:
		h.end = e.End
	default:
		return false
	}
	return true
}

func (h *History) start(first *header) bool {
	h.plan, h.proxied = first.Plan, map[string]bool{}
	for _, provider := range first.Proxied {
		h.proxied[provider] = true
	}
	h.outcomes, h.members = make([]outcome, len(h.plan.Operations)), make([][]int, len(h.plan.Groups))
	for i, op := range h.plan.Operations {
		if !within(op.Group, h.members) {
			return false
		}
		h.members[op.Group] = append(h.members[op.Group], i)
	}
	return true
}

func (h *History) join(c *pastCall, op int) { h.outcomes[op].call, h.matched[c] = c, true }

// clone returns a copy in which further calls can be matched.
func (h *History) clone() *History {
	c := *h
	c.outcomes, c.matched = slices.Clone(h.outcomes), maps.Clone(h.matched)
	return &c
}

// maxSearched bounds the search for the addresses of unmatched calls. An apply has at most one such
// call for each operation that the engine runs in parallel, and stays far below this.
const maxSearched = 5_000_000

// candidates returns the operations without a call that an unmatched call may belong to, and
// those among them that have started.
func (h *History) candidates(c *pastCall) (all, started []int) {
	for _, g := range c.Groups {
		h.searched += len(h.members[g])
		if h.searched > maxSearched {
			return nil, nil
		}
		for _, op := range h.members[g] {
			if o := h.outcomes[op]; o.call == nil {
				all = append(all, op)
				if o.stage != "" {
					started = append(started, op)
				}
			}
		}
	}
	return all, started
}

// A doubt is a create that may have made an object, of which the journal has no record.
type doubt struct {
	// operation is -1 if no operation is known.
	operation     int
	address, hint string
}

// doubts returns the creates that were, or may have been, in flight. It leaves out the types that
// make nothing outside the state.
func (h *History) doubts() []doubt {
	var doubts []doubt
	hints := map[int][]string{}
	for _, c := range h.calls {
		if h.matched[c] || c.Action != run.Create || c.answer != nil && c.answer.Object == nil || stateOnly.MatchString(c.Provider) {
			continue
		}
		_, started := h.candidates(c)
		for _, op := range started {
			hints[op] = append(hints[op], c.Hint)
		}
		if len(started) == 0 {
			doubts = append(doubts, doubt{operation: -1, address: "a resource of type " + c.Type, hint: c.Hint})
		}
	}
	blocked := h.blockedByUnbegun()
	for i, o := range h.outcomes {
		op, k := &h.plan.Operations[i], h.plan.kindOf(i)
		switch {
		case k.Action != run.Create || stateOnly.MatchString(k.Provider):
		case o.call != nil && o.call.answer == nil:
			doubts = append(doubts, doubt{i, op.address(), o.call.Hint})
		case hints[i] != nil:
			doubts = append(doubts, doubt{i, op.address(), sharedHint(hints[i], op.Hint)})
		case h.proxied[k.Provider] || o.stage == run.Finished:
		case o.stage == run.Started, o.stage == run.Errored && (h.end == nil || h.end.Abrupt), h.end == nil && !blocked[op.block()]:
			// The steps trail the engine, so even a create that has not started may have been made.
			doubts = append(doubts, doubt{i, op.address(), op.Hint})
		}
	}
	return doubts
}

// sharedHint returns the hint for an operation that may belong to any of several calls.
func sharedHint(ofCalls []string, planned string) string {
	slices.Sort(ofCalls)
	if distinct := slices.Compact(ofCalls); len(distinct) <= 3 && distinct[0] != "" {
		return strings.Join(distinct, " or ")
	}
	return planned
}

// blockedByUnbegun returns the resources that cannot have started, because they wait for a
// resource of which no create or update has even begun.
func (h *History) blockedByUnbegun() map[string]bool {
	begunTypes := map[string]bool{}
	for _, c := range h.calls {
		begunTypes[c.Type] = begunTypes[c.Type] || c.Action != run.Delete
	}
	var unbegun []string
	for i, op := range h.plan.Operations {
		// Instances of a module do not wait for each other, so only the root's resources count.
		if k := h.plan.kindOf(i); k.Action == run.Create && op.Module == "" && h.proxied[k.Provider] && !begunTypes[k.Type] {
			unbegun = append(unbegun, op.block())
		}
	}
	return h.plan.Order.Dependents(unbegun)
}

// InFlight returns the addresses of the changes that began, or may have, and whose result is not known.
func (h *History) InFlight() []string {
	f := h.newFold(&stateFile{})
	f.placeUnmatched()
	var addresses []string
	seen := map[string]bool{}
	add := func(address string) {
		if !seen[address] {
			seen[address], addresses = true, append(addresses, address)
		}
	}
	for i, o := range f.outcomes {
		answered := o.call != nil && o.call.answer != nil
		unseen := !h.proxied[h.plan.kindOf(i).Provider]
		// The steps trail the engine, so provisioners may have run although no step says so.
		mayHaveProvisioned := unseen && h.end == nil && h.provisioning(i)
		if mayHaveProvisioned || o.stage == run.Started && (unseen || o.call != nil && !answered || answered && h.provisioning(i)) {
			add(h.plan.Operations[i].address())
		}
	}
	for _, d := range f.doubts() {
		add(d.address)
	}
	return addresses
}

// provisioning reports whether an operation has provisioners that may not have finished.
func (h *History) provisioning(op int) bool {
	return h.plan.kindOf(op).Action == run.Create && h.plan.node(op).Provisioners && h.outcomes[op].stage != run.Finished
}

// Made returns the addresses at which an object was made.
func (h *History) Made() []string {
	var addresses []string
	for i, o := range h.outcomes {
		if h.plan.kindOf(i).Action == run.Create && (o.stage == run.Finished || o.object() != nil) {
			addresses = append(addresses, h.plan.Operations[i].address())
		}
	}
	return addresses
}

// object returns what the provider has returned for an operation, or nil.
func (o *outcome) object() *object {
	if o.call == nil || o.call.answer == nil {
		return nil
	}
	return o.call.answer.Object
}
