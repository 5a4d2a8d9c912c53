package fetch

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"
	"pgregory.net/rapid"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/test/origin"
)

const someHostKey = " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

func secretData(data files) map[string][]byte {
	raw := map[string][]byte{}
	for name, value := range data {
		raw[name] = []byte(value)
	}
	return raw
}

func mustKey(t *testing.T, prefix string, data files) address.Key {
	t.Helper()
	k, err := address.ParseKey(prefix, secretData(data))
	must(t, err)
	return k
}

func keys(list ...address.Key) Access { return Access{Keys: list} }

func TestParseKey(t *testing.T) {
	ssh := origin.NewGit(t).ServeSSH()
	same(t, address.Key{URL: "h.test/a", Username: "me", Password: " hunter2 ", Token: "t"},
		mustKey(t, " h.test/a\n", files{"username": "\ufeffme\n", "password": " hunter2 \r\n", "token": "t\n"}))
	k := mustKey(t, "", files{"identity": strings.ReplaceAll(ssh.Key, "\n", "\r\n"), "known_hosts": "# note\njunk\nh.test" + someHostKey + " my own key"})
	same(t, strings.TrimSpace(ssh.Key), k.Identity)

	for want, data := range map[string]files{
		"holds no key":         {"other": "hunter2", "known_hosts": ssh.KnownHosts},
		"no username":          {"password": "hunter2"},
		"no password or token": {"username": "hunter2"},
		"one line":             {"token": "hunter2\nmore"},
		"no host key":          {"identity": ssh.Key},
		"not a private key":    {"identity": "hunter2", "known_hosts": ssh.KnownHosts},
		"no certificate":       {"ca.crt": "hunter2"},
	} {
		if _, err := address.ParseKey("", secretData(data)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error = %v, want %q and no secret", err, want)
		}
	}
	for _, prefix := range []string{
		" ", "https://me:hunter2@h.test", "hunter2@h.test", "h.test/*", address.AnyKnownHost, "h.test/r.git//m", "h.test/r?ref=hunter2", "ftp://h.test", "/a", `h.test/a\b`,
	} {
		if _, err := address.ParseKey(prefix, secretData(files{"token": "t"})); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("url %q: error = %v", prefix, err)
		}
	}
}

func at(t *testing.T, raw string) address.URLPrefix {
	t.Helper()
	u, err := url.Parse(raw)
	must(t, err)
	return address.PrefixOf(u)
}

func TestWhereAKeyFits(t *testing.T) {
	for _, tc := range []struct {
		prefix    string
		in, notIn string
	}{
		{"https://H.test:443/a/", "https://h.test/a https://h.test:443/a/r.git ssh://git@h.test:2222/a/r oci://h.test/a/r",
			"https://h.test/ab https://h.test https://h.test:8443/a https://x.h.test/a http://h.test/a git://h.test/a https://h.test/A"},
		{"h.test/a", "https://h.test/%61/r", "https://h.test/a/%2e%2e/b https://h.test/a/..%2Fb https://h.test/a/..;/b https://h.test/a%2Fb https://h.test/a.git/r"},
		{"git::https://h.test/a/r.git", "https://h.test/a/r https://h.test/a/r.git/", "https://h.test/a/r2.git https://h.test/a"},
		{"git@h.test:a", "ssh://h.test:22/a/r https://h.test/a/r", "ssh://h.test:2222/a/r https://h.test:22/a/r"},
		{"ssh://git@h.test:2222", "ssh://git@h.test:2222/r https://h.test/r", "ssh://git@h.test/r https://h.test:2222/r"},
		{"http://h.test", "http://h.test:80/r https://h.test/r", "http://h.test:443/r"},
		{"größe.test", "https://xn--gre-6ka8i.test/r", "https://groesse.test/r"},
	} {
		for raw := range strings.FieldsSeq(tc.in + " " + tc.notIn) {
			if got := (address.Key{URL: tc.prefix}).Fit(at(t, raw)) >= 0; got != slices.Contains(strings.Fields(tc.in), raw) {
				t.Errorf("%s fits %s: %t", tc.prefix, raw, got)
			}
		}
	}
}

func TestTheLongestThenTheFirstKeyWins(t *testing.T) {
	list := []address.Key{
		{Token: "unbound"}, {URL: "h.test", Token: "host"}, {URL: "h.test/a", Token: "first"}, {URL: "git@h.test:a", Token: "second"}, {URL: "h.test/a/r", CA: "ca"},
	}
	for raw, want := range (files{"https://h.test/a/r": "first", "https://h.test/b": "host", "https://other.test": ""}) {
		same(t, want, address.KeyFor(list, at(t, raw), address.Key.HasLogin).Token)
	}
}

func TestAnOwnKeyIsBound(t *testing.T) {
	own := address.Key{Token: "t", CA: "ca"}
	for module, want := range (files{
		"https://h.test:8443/a/r.git": "https://h.test:8443", "http://h.test/m.zip": "http://h.test", "git@h.test:a/r": "ssh://h.test",
		"oci://h.test/a": "oci://h.test", "h.test/a/vpc/aws": "https://h.test",
	}) {
		same(t, []address.Key{{URL: want, Token: "t", CA: "ca"}}, own.For(new(mustParse(t, module))))
	}
	for _, root := range []*address.Address{nil, new(mustParse(t, "a/vpc/aws")), new(mustParse(t, "s3://b/k.zip"))} {
		same(t, nil, own.For(root))
	}

	hosts := []string{"a.test,[b.test]:2222", knownhosts.HashHostname("c.test"), "*.d.test,!no.d.test", "@revoked e.test"}
	bound := address.Key{Identity: "i", KnownHosts: strings.Join(hosts, someHostKey+"\n") + someHostKey}.For(nil)
	for host, want := range map[string]bool{
		"a.test": true, "b.test:2222": true, "c.test:22": true, "x.d.test": true, "a.test:2222": false, "b.test": false, "no.d.test": false, "e.test": false,
	} {
		if got := address.KeyFor(bound, at(t, "ssh://git@"+host+"/r"), address.Key.HasIdentity).HasIdentity(); got != want {
			t.Errorf("%s gets the identity: %t", host, got)
		}
	}
}

func TestKeySecrets(t *testing.T) {
	secrets := address.Key{Username: "me", Password: "p w", Token: "token", Identity: "identity", KnownHosts: "hosts", CA: "ca"}.Secrets()
	for text, want := range map[string]bool{"p w": true, "p%20w": true, "bWU6cCB3": true, "token": true, "identity": true, "me": false, "hosts": false, "ca": false, "": false} {
		if slices.Contains(secrets, text) != want {
			t.Errorf("%q is a secret: %t", text, !want)
		}
	}
}

func TestTokensForTheEngine(t *testing.T) {
	same(t, files{"TF_TOKEN_my__registry_test": "first"}, RegistryTokens([]address.Key{
		{URL: "https://My-Registry.test:443/", Token: "first"}, {URL: "my-registry.test", Token: "second"},
		{URL: "h.test/team", Token: "part"}, {URL: "h.test", Username: "me", Password: "p"}, {Token: "unbound"},
	}))
}

func TestLocationsHaveOneMeaning(t *testing.T) {
	for module, want := range (files{
		"git::https://h.test:443/a/./x/%2E%2e/r.git/": "https://h.test/a/r.git",
		"git::http://h.test:080/../%61/my repo":       "http://h.test/a/my%20repo",
		"git@h.test:a/../b/r.git":                     "ssh://git@h.test/b/r.git",
		"github.com/o/../p/r":                         "https://github.com/p/r.git",
		"https://[::1]:443/x/../a%2Fb/%7Em.zip":       "https://[::1]/a%2Fb/%7Em.zip",
		"https://h.test:/a/":                          "https://h.test/a/",
		"s3::https://h.test:443/b/a%2F..b/k.zip":      "https://h.test/b/a/..b/k.zip",
		"oci://h.test:443/a":                          "h.test/a",

		"git::https://h.test/a%2fb": "", "git::https://h.test/a b%2Fc": "", `git::https://h.test/a\b`: "", "git::https://h.test/a/%252e%252e/b": "",
		"https://h.test/a/..%2Fm.zip": "", "https://h.test/a/..;/m.zip": "", "https://h.test/a%5Cm.zip": "", "s3://b/a/../k.zip": "", "oci://h.test/a/../b": "",
	}) {
		if a, err := address.Parse(module, ""); a.Location != want {
			t.Errorf("%s is at %q (%v), want %q", module, a.Location, err, want)
		}
	}
}

func TestACleanLocationStaysAsItIs(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/", ".", "..", "%2e", "%2F", "%25", "2e", ";", " ", `\`, ".git"}), 0, 10)
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]string{"git::", "https::"}).Draw(t, "kind")
		a, err := address.Parse(kind+"https://h.test/"+strings.Join(pieces.Draw(t, "path"), ""), "")
		if err != nil {
			return
		}
		again, err := address.Parse(kind+a.Location, "")
		segments := strings.Split(address.Unescape(a.Location), "/")
		if err != nil || again.Location != a.Location || slices.Contains(segments, "..") {
			t.Fatalf("%s became %s (%v)", a.Location, again.Location, err)
		}
	})
}

func FuzzParseKey(f *testing.F) {
	f.Add("git@h.test:a", "h.test"+someHostKey)
	f.Fuzz(func(t *testing.T, prefix, text string) {
		address.Knows(text, "h.test")
		if k, err := address.ParseKey(prefix, secretData(files{"token": text})); err == nil && !address.Printable(k.Header()) {
			t.Errorf("header = %q", k.Header())
		}
	})
}
