package redact

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCredentialPartsLeaveOutIdentifiers(t *testing.T) {
	for content, want := range map[string][]string{
		"[default]\n# ours\nregion = us-east-1\naws_access_key_id=AKIA1\naws_secret_access_key = s3cret\r\n":              {"AKIA1", "s3cret"},
		`{"type": "service_account", "project_id": "shop", "universe_domain": "googleapis.com", "private_key": "s3cret"}`: {"s3cret"},
		`{"subscriptionId": "a", "tenantId": "b", "clientId": "c", "clientSecret": "s3cret"}`:                             {"s3cret"},
		"users:\n- name: admin\n  user:\n    token: 's3cret'\n":                                                           {"s3cret"},
		"-----BEGIN KEY-----\nYWJj\nZGVmZw==\n-----END KEY-----":                                                          {"YWJj", "ZGVmZw=="},

		"postgres://app:s3cret@db/shop":           {"postgres://app:s3cret@db/shop", "s3cret"},
		"export ENDPOINT=https://u:s3cret@host":   {"https://u:s3cret@host", "s3cret"},
		`credentials "host" { token = "s3cret" }`: {`credentials "host" { token = "s3cret" }`, "s3cret"},
		"a bare token\n":                          {"a bare token"},
	} {
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(CredentialParts(content)))); diff != "" {
			t.Errorf("%q:\n%s", content, diff)
		}
	}
}
