// Package bucket reads and writes objects under one prefix of an S3-compatible bucket.
//
// It uses only the five calls that every such server has, and no conditional writes. It asks for no
// encryption, so the bucket's own default applies.
package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/provideriac/provider-iac/internal/httpclient"
)

const (
	// requestTimeout keeps a connection that has gone silent from holding up a caller for ever.
	requestTimeout = time.Minute

	// maxObject is the size of the largest object that is read.
	maxObject = 2 << 20
)

// A Bucket is a client for one Location. Names are relative to the Location's prefix.
type Bucket struct {
	at     Location
	client *s3.Client
}

// Open returns a client, and contacts no server. If keys is nil, the client has the identity that the
// AWS SDK finds for this process.
func Open(ctx context.Context, at Location, keys aws.CredentialsProvider) (*Bucket, error) {
	// Callers have retries of their own, which tell people what is wrong.
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(at.Region), config.WithCredentialsProvider(keys), config.WithRetryMaxAttempts(2))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS settings for %s: %w", at, err)
	}
	return &Bucket{at: at, client: s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if at.Endpoint != "" {
			o.BaseEndpoint = &at.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many servers other than Amazon's refuse the SDK's optional checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})}, nil
}

// String returns the bucket and the prefix as a URL.
func (b *Bucket) String() string { return b.at.String() }

func (b *Bucket) key(name string) *string { return new(b.at.Prefix + name) }

// Put creates or replaces an object.
func (b *Bucket) Put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.at.Bucket, Key: b.key(name), Body: bytes.NewReader(data)})
	return b.explain(err)
}

// Get returns an object's content, or fs.ErrNotExist.
func (b *Bucket) Get(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.at.Bucket, Key: b.key(name)})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, b.explain(err)
	}
	defer object.Body.Close()
	data, err := io.ReadAll(io.LimitReader(object.Body, maxObject))
	return data, b.explain(err)
}

// Has reports whether an object exists.
func (b *Bucket) Has(ctx context.Context, name string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.at.Bucket, Key: b.key(name)})
	if _, missing := errors.AsType[*types.NotFound](err); missing {
		return false, nil
	}
	return err == nil, b.explain(err)
}

// Delete deletes an object. It succeeds if there is no such object.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.at.Bucket, Key: b.key(name)})
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() == "NoSuchKey" {
		return nil // Google Cloud Storage answers so, and S3 does not.
	}
	return b.explain(err)
}

// An Object is an entry of a listing.
type Object struct {
	Name string
	Size int
}

// List returns the objects whose names start with a prefix.
func (b *Bucket) List(ctx context.Context, prefix string) ([]Object, error) {
	var objects []Object
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.at.Bucket, Prefix: b.key(prefix)})
	for pages.HasMorePages() {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := pages.NextPage(ctx)
		cancel()
		if err != nil {
			return nil, b.explain(err)
		}
		for _, o := range page.Contents {
			objects = append(objects, Object{Name: strings.TrimPrefix(aws.ToString(o.Key), b.at.Prefix), Size: int(aws.ToInt64(o.Size))})
		}
	}
	return objects, nil
}

// A KeyError says why the keys that were passed to Open cannot be had.
type KeyError struct{ Message string }

func (e KeyError) Error() string { return e.Message }

// explain words an error for a Workspace's status. The SDK's own text has request ids and local
// ports, which would change that status on every retry.
func (b *Bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	if keys, ok := errors.AsType[KeyError](err); ok {
		return fmt.Errorf("the bucket %s has no keys: %w", b, keys)
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("the bucket %s answers %s; check that it exists in that region, and that the provider may list, read, write and delete there", b, api.ErrorCode())
	}
	switch httpclient.Classify(err) {
	case httpclient.UnknownHost, httpclient.Unreachable, httpclient.Timeout:
		return fmt.Errorf("the bucket %s cannot be reached; check its server, and the provider's identity if it has no keys", b)
	default:
		return fmt.Errorf("the bucket %s cannot be used: %w", b, err)
	}
}
