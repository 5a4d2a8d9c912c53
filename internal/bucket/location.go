package bucket

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// A Location is a prefix in a bucket. The zero value means no bucket.
type Location struct {
	Bucket string

	// Prefix is empty, or ends in a slash.
	Prefix string

	// Region and Endpoint are empty if they are left to the AWS SDK's own settings.
	Region, Endpoint string
}

const example = "s3://bucket/prefix?region=eu-west-1"

// ParseLocation reads a URL such as s3://bucket/prefix?endpoint=https://minio.example.com. Its
// errors do not quote the URL, in which somebody may have put a key.
func ParseLocation(text string) (Location, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Scheme != "s3" || u.Host == "" || u.Fragment != "":
		return Location{}, errors.New("it has to look like " + example)
	case u.User != nil:
		return Location{}, errors.New("it may not hold keys: put them in a Secret, and name that with --store-secret")
	case u.Port() != "":
		return Location{}, errors.New("it has to start with the bucket's name: give a server as in s3://bucket/prefix?endpoint=https://minio.example.com:9000")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return Location{}, errors.New("it has to look like " + example)
	}
	for name := range query {
		if name != "region" && name != "endpoint" {
			return Location{}, fmt.Errorf("it has the parameter %q, and takes only region and endpoint", name)
		}
	}
	l := Location{Bucket: u.Host, Region: query.Get("region"), Endpoint: query.Get("endpoint")}
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		l.Prefix = prefix + "/"
	}
	if l.Endpoint != "" && !isServer(l.Endpoint) {
		return Location{}, errors.New("its endpoint has to look like https://minio.example.com:9000")
	}
	return l, nil
}

func isServer(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil
}

// String returns the bucket and the prefix as a URL.
func (l Location) String() string { return "s3://" + l.Bucket + "/" + l.Prefix }
