// Package blob holds content that is compressed and checksummed.
package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// ErrDamaged means that a blob's content does not match its digest.
var ErrDamaged = errors.New("the content does not match its checksum")

// ErrMissing means that the store has lost a part of a blob.
var ErrMissing = errors.New("is missing")

// A Blob holds content in memory (Data), or refers to content in the store (ID and Chunks). Its JSON is
// part of the store's format.
type Blob struct {
	// Digest is the SHA-256 of the content, in hex.
	Digest string `json:"digest"`

	// Size is the length of the compressed content.
	Size int `json:"size"`

	// Shared content is stored once, however many records hold it.
	Shared bool `json:"shared,omitempty"`

	// Data is the content, in gzip so that common tools can rescue it.
	Data []byte `json:"data,omitempty"`

	// Rewrite, if it is set, makes the store write Data even if it already holds this content,
	// since that copy may be damaged. The value makes the names of the new chunks unique.
	Rewrite string `json:"-"`

	ID     string `json:"id,omitempty"`
	Chunks int    `json:"chunks,omitempty"`
}

// A Loader returns a blob with its Data.
type Loader interface {
	Load(ctx context.Context, b *Blob) (*Blob, error)
}

// Write makes a blob of what write writes.
func Write(write func(io.Writer) error) (*Blob, error) {
	var data bytes.Buffer
	sum := sha256.New()
	zw := gzip.NewWriter(&data)
	if err := write(io.MultiWriter(zw, sum)); err != nil {
		return nil, err
	}
	if err := zw.Close(); err != nil {
		return nil, err
	}
	return &Blob{Digest: hex.EncodeToString(sum.Sum(nil)), Size: data.Len(), Data: data.Bytes()}, nil
}

// Of makes a blob of content.
func Of(content []byte) *Blob {
	// Writing to memory cannot fail.
	b, _ := Write(func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	return b
}

// OfJSON makes a blob of a value's JSON.
func OfJSON[T any](v T) (*Blob, error) {
	content, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return Of(content), nil
}

// Sum returns the digest that content has as a blob.
func Sum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Same reports whether two blobs have the same content, or are both absent.
func Same(a, b *Blob) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Digest == b.Digest
}

// Stream passes a blob's content to read, and then verifies it.
func Stream(ctx context.Context, l Loader, b *Blob, read func(io.Reader) error) error {
	if b.Data == nil {
		var err error
		if b, err = l.Load(ctx, b); err != nil {
			return err
		}
	}
	zr, err := gzip.NewReader(bytes.NewReader(b.Data))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	sum := sha256.New()
	readErr := read(io.TeeReader(zr, sum))
	// If the content is damaged, that explains any error of read, so it is checked first.
	if _, err := io.Copy(sum, zr); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != b.Digest {
		return ErrDamaged
	}
	return readErr
}

// Verify refuses a blob in memory whose content does not match its digest, or is over a size.
func Verify(b *Blob, limit int64) error {
	zr, err := gzip.NewReader(bytes.NewReader(b.Data))
	if err != nil {
		return ErrDamaged
	}
	sum := sha256.New()
	if size, err := io.Copy(sum, io.LimitReader(zr, limit+1)); err != nil || size > limit || hex.EncodeToString(sum.Sum(nil)) != b.Digest {
		return ErrDamaged
	}
	return nil
}

// Read returns a blob's verified content, or nil if there is no blob.
func Read(ctx context.Context, l Loader, b *Blob) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	var content bytes.Buffer
	if err := Stream(ctx, l, b, func(r io.Reader) error {
		_, err := content.ReadFrom(r)
		return err
	}); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// ReadJSON returns the value in a blob, or the zero value if there is no blob.
func ReadJSON[T any](ctx context.Context, l Loader, b *Blob) (T, error) {
	var v T
	content, err := Read(ctx, l, b)
	if err != nil || b == nil {
		return v, err
	}
	err = json.Unmarshal(content, &v)
	return v, err
}
