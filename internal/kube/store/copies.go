package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/provideriac/provider-iac/internal/bucket"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const copiesFolder = "heads/"

// A copyName names a copy of a head. No copy is ever overwritten by another generation, so a write that
// arrives late cannot hide a newer one, and the bucket needs no compare-and-swap.
type copyName struct {
	id         string
	generation int64

	// incarnation tells a record from an earlier record with the same key.
	incarnation string
}

func copyNameOf(r *record.Record) copyName {
	return copyName{id: r.Key.ID(), generation: r.Generation, incarnation: run.Digest(r.Salt)[:8]}
}

func (n copyName) String() string {
	return fmt.Sprintf("%s%s/%d-%s.json", copiesFolder, n.id, n.generation, n.incarnation)
}

// parseCopyName is the reverse of String. It refuses a name that the store cannot have given.
func parseCopyName(name string) (copyName, bool) {
	id, file, _ := strings.Cut(strings.TrimPrefix(name, copiesFolder), "/")
	number, incarnation, _ := strings.Cut(strings.TrimSuffix(file, ".json"), "-")
	generation, _ := strconv.ParseInt(number, 10, 64) // What is not a number fails the comparison below.
	n := copyName{id: id, generation: generation, incarnation: incarnation}
	return n, n.String() == name
}

// headCopies keeps a copy of each head in the bucket, from which a new cluster can rebuild the store.
type headCopies struct {
	bucket *bucket.Bucket

	// newest holds, by a record's ID, the latest generation that this process has seen of that record.
	mu     sync.Mutex
	newest map[string]copyName
}

// newestOf returns the name of a record's newest copy, or the record's own if there is no newer one. It asks
// the bucket only when this process first sees the record, or sees it go back.
func (c *headCopies) newestOf(ctx context.Context, r *record.Record) (copyName, error) {
	own := copyNameOf(r)
	c.mu.Lock()
	seen := c.newest[own.id]
	c.mu.Unlock()
	if seen.incarnation != own.incarnation || seen.generation > own.generation {
		names, _, err := c.list(ctx, own.id)
		if err != nil {
			return own, fmt.Errorf("cannot read the store: %w", err)
		}
		for _, name := range names[own.id] {
			if name.incarnation == own.incarnation && name.generation > own.generation {
				own = name
			}
		}
	}
	c.see(own)
	return own, nil
}

func (c *headCopies) see(name copyName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if seen := c.newest[name.id]; seen.incarnation != name.incarnation || seen.generation < name.generation {
		c.newest[name.id] = name
	}
}

// replace writes a record's copy, and then deletes the copy of an earlier generation.
func (c *headCopies) replace(ctx context.Context, r *record.Record, earlier int64) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	name := copyNameOf(r)
	if err := c.bucket.Put(ctx, name.String(), data); err != nil {
		return err
	}
	c.see(name)
	if earlier != 0 && earlier != name.generation {
		name.generation = earlier
		_ = c.bucket.Delete(ctx, name.String()) // Collect deletes a copy that is left.
	}
	return nil
}

// list returns the names of the copies by the ID of their record, newest first, and their total size.
// With an empty ID, it lists those of all records.
func (c *headCopies) list(ctx context.Context, id string) (names map[string][]copyName, size int, err error) {
	objects, err := c.bucket.List(ctx, copiesFolder+id)
	names = map[string][]copyName{}
	for _, object := range objects {
		if name, ok := parseCopyName(object.Name); ok {
			names[name.id], size = append(names[name.id], name), size+object.Size
		}
	}
	for _, list := range names {
		slices.SortFunc(list, func(a, b copyName) int { return cmp.Compare(b.generation, a.generation) })
	}
	return names, size, err
}

// read returns the record in a copy, or fs.ErrNotExist.
func (c *headCopies) read(ctx context.Context, name copyName) (*record.Record, error) {
	data, err := c.bucket.Get(ctx, name.String())
	if err != nil {
		return nil, err
	}
	r, err := decodeRecord(data, name.id)
	if err != nil {
		return nil, fmt.Errorf("%w: %s%s %w", ErrUnreadable, c.bucket, name, err)
	}
	return r, nil
}

// removeAll deletes the copies of a record, the newest last, and leaves those of any earlier record with its key.
func (c *headCopies) removeAll(ctx context.Context, r *record.Record) error {
	own := copyNameOf(r)
	c.mu.Lock()
	delete(c.newest, own.id)
	c.mu.Unlock()
	names, _, err := c.list(ctx, own.id)
	for _, name := range slices.Backward(names[own.id]) {
		if err == nil && name.incarnation == own.incarnation && name.generation <= own.generation {
			err = c.bucket.Delete(ctx, name.String())
		}
	}
	return err
}

// checkNoneWorthRestoring returns ErrUnreadable if the bucket knows of resources under an ID that has no head.
func (c *headCopies) checkNoneWorthRestoring(ctx context.Context, id string) error {
	names, _, err := c.list(ctx, id)
	if err != nil {
		return fmt.Errorf("cannot read the store: %w", err)
	}
	if len(names[id]) == 0 {
		return nil
	}
	r, err := c.read(ctx, names[id][0])
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot read the store: %w", ErrChanged)
	case err != nil || r.Empty():
		return err
	}
	return fmt.Errorf("%w: this cluster lacks a record that the bucket has, as %s%s. Have an administrator run provider restore-store, or give each cluster a prefix of its own in --store-url",
		ErrUnreadable, c.bucket, names[id][0])
}
