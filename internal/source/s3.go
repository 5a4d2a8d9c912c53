package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const s3LoginFix = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a web identity, that may read the object"

// AWSHost captures the bucket and the region, where the host has them. Policies
// match by it too, so that they see the bucket that is fetched.
var AWSHost = regexp.MustCompile(`^(?:(.+)\.)?s3(?:\.dualstack)?(?:[.-]([a-z]+(?:-[a-z]+)+-\d+))?\.amazonaws\.com(?:\.cn)?$`)

var pseudoRegion = regexp.MustCompile(`(?i)fips|global`)

// An object is a place in S3. Its endpoint is empty for AWS itself.
type object struct {
	endpoint, region, bucket, key string
}

func parseS3(p parts) (Address, error) {
	if !urlScheme.MatchString(p.base) {
		p.base = "https://" + p.base
	}
	u, err := parseURL(p.base, "https", "http", "s3")
	if err != nil {
		return Address{}, err
	}
	params, err := onlyParameters(p.query,
		"region", "version", "archive", "checksum", "aws_access_key_id", "aws_access_key_secret", "aws_access_token")
	if err != nil {
		return Address{}, err
	}
	if u.User != nil {
		return Address{}, errors.New("an S3 address takes its keys in the aws_access_key_id and aws_access_key_secret parameters")
	}
	// To S3 these are names like any other, but not to every server that speaks for it.
	if slices.ContainsFunc(strings.Split(u.Path, "/"), func(s string) bool { return s == "." || climbs(s) }) {
		return Address{}, errAmbiguous
	}
	u.RawPath = "" // The key is the decoded path.
	a := Address{
		Kind: S3, Location: u.String(), Ref: params["version"], Region: params["region"],
		Username: params["aws_access_key_id"], Password: params["aws_access_key_secret"], Token: params["aws_access_token"],
	}
	o, err := locateObject(a.Location)
	if err != nil {
		return Address{}, err
	}
	// The SDK takes these for regions of other partitions, where a bucket's name is anybody's.
	if pseudoRegion.MatchString(a.Region + " " + o.region) {
		return Address{}, errors.New("its region is not that of a bucket; name one such as eu-west-1")
	}
	if err := a.setArchive(params); err != nil {
		return Address{}, err
	}
	if a.Archive == "" {
		return Address{}, errors.New("an S3 address must name one archive (" + formatNames + "), or give its format, as in ?archive=zip")
	}
	return a, nil
}

func locateObject(location string) (object, error) {
	u, err := parseURL(location, "https", "http", "s3")
	if err != nil {
		return object{}, err
	}
	o := object{key: strings.TrimPrefix(u.Path, "/")}
	switch m := AWSHost.FindStringSubmatch(u.Host); {
	case m != nil:
		o.bucket, o.region = m[1], m[2]
	case u.Scheme == "s3":
		o.bucket = u.Host
	default:
		o.endpoint = u.Scheme + "://" + u.Host
	}
	if o.bucket == "" {
		o.bucket, o.key, _ = strings.Cut(o.key, "/")
	}
	if o.bucket == "" || o.key == "" {
		return object{}, errors.New("an S3 address needs a bucket and a key, as in s3://bucket/module.zip")
	}
	return o, nil
}

func (f *fetcher) s3(ctx context.Context, a Address) (string, error) {
	o, err := locateObject(a.Location)
	if err != nil {
		return "", err
	}
	env := f.access.Env
	o.endpoint = cmp.Or(o.endpoint, env["AWS_ENDPOINT_URL_S3"], env["AWS_ENDPOINT_URL"])
	o.region = cmp.Or(a.Region, o.region, env["AWS_REGION"], env["AWS_DEFAULT_REGION"], "us-east-1")
	keys, err := f.awsKeys(ctx, a, o.region)
	if err != nil {
		return "", err
	}

	out, err := f.openObject(ctx, o, a.Ref, keys)
	// S3 answers a request to the wrong region with the right one.
	if resp := awsResponse(err); resp != nil {
		if region := resp.Header.Get("X-Amz-Bucket-Region"); region != "" && region != o.region {
			o.region = region
			out, err = f.openObject(ctx, o, a.Ref, keys)
		}
	}
	if err != nil {
		return "", awsCause(err, s3LoginFix)
	}
	revision := cmp.Or(a.pinned(), etagRevision(aws.ToString(out.ETag)))
	if f.probing() {
		return revision, nil
	}
	defer out.Body.Close()
	digest, err := f.download(ctx, out.Body, aws.ToInt64(out.ContentLength), a.Archive, a.Checksum)
	return cmp.Or(revision, digest), err
}

// openObject gives only the ETag when probing. The client is put together by
// hand, because the SDK's loader would find this process's own identity.
func (f *fetcher) openObject(ctx context.Context, o object, version string, keys aws.CredentialsProvider) (*s3.GetObjectOutput, error) {
	client := s3.New(s3.Options{
		Region: o.region, BaseEndpoint: optional(o.endpoint), UsePathStyle: o.endpoint != "",
		Credentials: keys, HTTPClient: f.web.client(login{}), Retryer: aws.NopRetryer{},
	})
	if f.probing() {
		out, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.bucket, Key: &o.key})
		if err != nil {
			return nil, fmt.Errorf("cannot find the object: %w", err)
		}
		return &s3.GetObjectOutput{ETag: out.ETag}, nil
	}
	out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key, VersionId: optional(version)})
	if err != nil {
		return nil, fmt.Errorf("cannot get the object: %w", err)
	}
	return out, nil
}

func (f *fetcher) awsKeys(ctx context.Context, a Address, region string) (aws.CredentialsProvider, error) {
	// A value from a Secret often ends in a newline.
	env := func(name string) string { return strings.TrimSpace(f.access.Env[name]) }
	id, secret, token := a.Username, a.Password, a.Token
	if id == "" && secret == "" {
		id, secret, token = env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY"), env("AWS_SESSION_TOKEN")
	}
	switch {
	case id != "" && secret != "":
		return credentials.NewStaticCredentialsProvider(id, secret, token), nil
	case id != "" || secret != "":
		return nil, errors.New("only half of an AWS access key is set; give both its id and its secret")
	case env("AWS_WEB_IDENTITY_TOKEN_FILE") == "":
		return aws.AnonymousCredentials{}, nil
	}
	identity, ok := readNamedFile(env("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if !ok || env("AWS_ROLE_ARN") == "" {
		return nil, errors.New("a web identity needs AWS_ROLE_ARN, and a readable file in AWS_WEB_IDENTITY_TOKEN_FILE; " + fileFix)
	}
	client := sts.New(sts.Options{
		Region: region, BaseEndpoint: optional(cmp.Or(env("AWS_ENDPOINT_URL_STS"), env("AWS_ENDPOINT_URL"))),
		HTTPClient: f.web.client(login{}), Retryer: aws.NopRetryer{},
	})
	keys, err := stscreds.NewWebIdentityRoleProvider(client, env("AWS_ROLE_ARN"), identityToken(identity), func(o *stscreds.WebIdentityRoleOptions) {
		o.RoleSessionName = cmp.Or(env("AWS_ROLE_SESSION_NAME"), userAgent)
	}).Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot assume AWS_ROLE_ARN: %w", awsCause(err, "check that the role trusts the web identity"))
	}
	return credentials.StaticCredentialsProvider{Value: keys}, nil
}

type identityToken []byte

func (t identityToken) GetIdentityToken() ([]byte, error) {
	return []byte(strings.TrimSpace(string(t))), nil
}

// awsResponse returns the answer behind an error, if there was one.
func awsResponse(err error) *smithyhttp.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil && e.Response.StatusCode != 0 {
		return e.Response
	}
	return nil
}

func awsCause(err error, fix string) error {
	resp := awsResponse(err)
	switch {
	case resp == nil:
		return networkCause(err)
	case resp.StatusCode == http.StatusBadRequest: // as for an expired token
		return fmt.Errorf("the request was refused; check the region and version, and %s", fix)
	}
	return statusCause(resp.StatusCode, fix)
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
