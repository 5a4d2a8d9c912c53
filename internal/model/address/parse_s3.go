package address

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var pseudoRegion = regexp.MustCompile(`(?i)fips|global`)

// An S3Object says where an object is. Endpoint is empty for AWS itself.
type S3Object struct {
	Endpoint, Region, Bucket, Key string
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
	// S3 treats "." and ".." as ordinary names, but an S3-compatible server may resolve them.
	if slices.ContainsFunc(strings.Split(u.Path, "/"), func(s string) bool { return s == "." || hidesDotDot(s) }) {
		return Address{}, errAmbiguous
	}
	u.RawPath = "" // The key is the decoded path.
	a := Address{
		Kind: S3, Location: u.String(), Ref: params["version"], Region: params["region"],
		Username: params["aws_access_key_id"], Password: params["aws_access_key_secret"], Token: params["aws_access_token"],
	}
	o, err := a.S3Object()
	if err != nil {
		return Address{}, err
	}
	// The AWS SDK maps such regions to other partitions, where anybody could own a bucket of the same
	// name.
	if pseudoRegion.MatchString(a.Region + " " + o.Region) {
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

// S3Object returns the bucket and the key that an S3 address names. The object's Region comes from
// the host name, and ignores the address's region parameter.
func (a Address) S3Object() (S3Object, error) {
	u, err := parseURL(a.Location, "https", "http", "s3")
	if err != nil {
		return S3Object{}, err
	}
	o := S3Object{Key: strings.TrimPrefix(u.Path, "/")}
	switch m := AWSHost.FindStringSubmatch(u.Host); {
	case m != nil:
		o.Bucket, o.Region = m[1], m[2]
	case u.Scheme == "s3":
		o.Bucket = u.Host
	default:
		o.Endpoint = u.Scheme + "://" + u.Host
	}
	if o.Bucket == "" {
		o.Bucket, o.Key, _ = strings.Cut(o.Key, "/")
	}
	if o.Bucket == "" || o.Key == "" {
		return S3Object{}, errors.New("an S3 address needs a bucket and a key, as in s3://bucket/module.zip")
	}
	return o, nil
}

// AWSHost matches the host names of AWS S3. It captures the bucket and the region, if the name has
// them. Policies use it too, so that they judge the same bucket that is fetched.
var AWSHost = regexp.MustCompile(`^(?:(.+)\.)?s3(?:\.dualstack)?(?:[.-]([a-z]+(?:-[a-z]+)+-\d+))?\.amazonaws\.com(?:\.cn)?$`)
