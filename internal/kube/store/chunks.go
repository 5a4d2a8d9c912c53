package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/bucket"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// chunkSize leaves room within a Secret's 1 MiB.
const chunkSize = 960 << 10

// A chunkKey names one chunk of a blob.
type chunkKey struct {
	id string
	n  int
}

func (k chunkKey) String() string { return k.id + "-" + strconv.Itoa(k.n) }

// parseChunkKey is the reverse of String. It refuses a name that the store cannot have given.
func parseChunkKey(name string) (chunkKey, bool) {
	id, number, _ := strings.Cut(name, "-")
	n, _ := strconv.Atoi(number) // What is not a number fails the comparison below.
	key := chunkKey{id, n}
	_, notHex := hex.DecodeString(id)
	return key, notHex == nil && len(id) == idLength && n >= 0 && key.String() == name
}

// A listedChunk is a chunk that exists.
type listedChunk struct {
	key chunkKey

	// size is negative, and tenant is empty, where a listing does not tell them.
	size   int
	tenant string
}

// A chunkStore holds chunks. A key always stands for the same content.
type chunkStore interface {
	// put succeeds if the chunk is already there.
	put(ctx context.Context, key chunkKey, data []byte, owner record.Key) error

	// get returns fs.ErrNotExist if there is no such chunk.
	get(ctx context.Context, key chunkKey) ([]byte, error)

	has(ctx context.Context, key chunkKey) (bool, error)

	// delete succeeds if there is no such chunk.
	delete(ctx context.Context, key chunkKey) error

	// describe tells people where a chunk belongs.
	describe(key chunkKey) string
}

// secretChunks keeps each chunk in a Secret.
type secretChunks struct{ secrets *secrets }

const (
	chunkPrefix = NamePrefix + "chunk-"

	// These let the quota count a chunk without reading it, even if no record names it.
	annotationSize   = "iac.crossplane.io/size"
	annotationTenant = "iac.crossplane.io/tenant"
)

func chunkName(key chunkKey) string { return chunkPrefix + key.String() }

func (c secretChunks) put(ctx context.Context, key chunkKey, data []byte, owner record.Key) error {
	chunk := c.secrets.newSecret(chunkName(key), kindChunk, data)
	chunk.Immutable = new(true)
	chunk.Annotations = map[string]string{annotationSize: strconv.Itoa(len(data)), annotationTenant: owner.Tenant}
	return client.IgnoreAlreadyExists(c.secrets.create(ctx, chunk, owner))
}

func (c secretChunks) get(ctx context.Context, key chunkKey) ([]byte, error) {
	chunk, err := c.secrets.read(ctx, chunkName(key))
	if kerrors.IsNotFound(err) {
		return nil, fs.ErrNotExist
	}
	return chunk.Data[dataKey], err
}

func (c secretChunks) has(ctx context.Context, key chunkKey) (bool, error) {
	chunk := c.secrets.metadataOf(chunkName(key))
	err := c.secrets.client.Get(ctx, client.ObjectKeyFromObject(chunk), chunk)
	return err == nil, client.IgnoreNotFound(err)
}

func (c secretChunks) delete(ctx context.Context, key chunkKey) error {
	return client.IgnoreNotFound(c.secrets.delete(ctx, chunkName(key), ""))
}

func (c secretChunks) describe(key chunkKey) string {
	return fmt.Sprintf("Secret %s/%s", c.secrets.namespace, chunkName(key))
}

func (c secretChunks) list(ctx context.Context) ([]listedChunk, error) {
	items, err := c.secrets.listMetadata(ctx, kindChunk)
	var chunks []listedChunk
	for _, item := range items {
		key, ok := parseChunkKey(strings.TrimPrefix(item.Name, chunkPrefix))
		if !ok {
			continue
		}
		size, err := strconv.Atoi(item.Annotations[annotationSize])
		if err != nil {
			size = -1 // Format 1 has no such annotation.
		}
		chunks = append(chunks, listedChunk{key: key, size: size, tenant: item.Annotations[annotationTenant]})
	}
	return chunks, err
}

// bucketChunks keeps each chunk in an object of a bucket.
type bucketChunks struct{ bucket *bucket.Bucket }

const chunksFolder = "chunks/"

func (c bucketChunks) put(ctx context.Context, key chunkKey, data []byte, _ record.Key) error {
	return c.bucket.Put(ctx, chunksFolder+key.String(), data)
}

func (c bucketChunks) get(ctx context.Context, key chunkKey) ([]byte, error) {
	return c.bucket.Get(ctx, chunksFolder+key.String())
}

func (c bucketChunks) has(ctx context.Context, key chunkKey) (bool, error) {
	return c.bucket.Has(ctx, chunksFolder+key.String())
}

func (c bucketChunks) delete(ctx context.Context, key chunkKey) error {
	return c.bucket.Delete(ctx, chunksFolder+key.String())
}

func (c bucketChunks) describe(key chunkKey) string {
	return c.bucket.String() + chunksFolder + key.String()
}

func (c bucketChunks) list(ctx context.Context) ([]listedChunk, error) {
	objects, err := c.bucket.List(ctx, chunksFolder)
	var chunks []listedChunk
	for _, object := range objects {
		if key, ok := parseChunkKey(strings.TrimPrefix(object.Name, chunksFolder)); ok {
			chunks = append(chunks, listedChunk{key: key, size: object.Size})
		}
	}
	return chunks, err
}

// movingChunks writes to one chunkStore, while another may still hold chunks from before. A chunk
// is moved by writing it to the new place and then deleting it from the old place, so a reader that
// looks in the old place first cannot miss it.
type movingChunks struct{ from, to chunkStore }

func (c movingChunks) put(ctx context.Context, key chunkKey, data []byte, owner record.Key) error {
	return c.to.put(ctx, key, data, owner)
}

func (c movingChunks) get(ctx context.Context, key chunkKey) ([]byte, error) {
	if data, err := c.from.get(ctx, key); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	return c.to.get(ctx, key)
}

func (c movingChunks) has(ctx context.Context, key chunkKey) (bool, error) {
	if found, err := c.from.has(ctx, key); found || err != nil {
		return found, err
	}
	return c.to.has(ctx, key)
}

func (c movingChunks) delete(ctx context.Context, key chunkKey) error {
	return errors.Join(c.from.delete(ctx, key), c.to.delete(ctx, key))
}

func (c movingChunks) describe(key chunkKey) string { return c.to.describe(key) }
