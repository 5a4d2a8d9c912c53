package bucket

import (
	"strings"
	"testing"
)

func TestLocations(t *testing.T) {
	for text, want := range map[string]Location{
		"s3://acme":                      {Bucket: "acme"},
		"s3://acme/":                     {Bucket: "acme"},
		"s3://acme/iac/prod/":            {Bucket: "acme", Prefix: "iac/prod/"},
		"s3://acme/iac?region=eu-west-1": {Bucket: "acme", Prefix: "iac/", Region: "eu-west-1"},
		"s3://acme?endpoint=https://minio.test:9000/": {Bucket: "acme", Endpoint: "https://minio.test:9000/"},
	} {
		if got, err := ParseLocation(text); got != want || err != nil {
			t.Errorf("%q gave %+v and %v", text, got, err)
		}
	}
}

func TestAMistakeIsNamedAndNoKeyIsQuoted(t *testing.T) {
	for text, says := range map[string]string{
		"acme/iac":                                  "s3://bucket/prefix",
		"gs://acme":                                 "s3://bucket/prefix",
		"s3:///iac":                                 "s3://bucket/prefix",
		"s3://id:hunter2@acme":                      "--store-secret",
		"s3://minio.test:9000/acme":                 "endpoint=",
		"s3://acme?secret_key=hunter2":              `"secret_key"`,
		"s3://acme?endpoint=minio.test":             "https://",
		"s3://acme?endpoint=https://a:hunter2@host": "https://",
	} {
		if _, err := ParseLocation(text); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want it to say %q", text, err, says)
		}
	}
}

func FuzzParseLocation(f *testing.F) {
	f.Add("s3://acme/iac?region=eu-west-1&endpoint=http://127.0.0.1:1")
	f.Fuzz(func(t *testing.T, text string) {
		l, err := ParseLocation(text)
		if err == nil && (l.Bucket == "" || l.Prefix != "" && !strings.HasSuffix(l.Prefix, "/") || strings.HasPrefix(l.Prefix, "/")) {
			t.Errorf("%q gave %+v", text, l)
		}
	})
}
