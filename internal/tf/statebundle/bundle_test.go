package statebundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func encode(tb testing.TB, b *Bundle) []byte {
	tb.Helper()
	content, err := b.Encode()
	if err != nil {
		tb.Fatal(err)
	}
	return content
}

func TestABundleSurvivesItsEncoding(t *testing.T) {
	want := &Bundle{State: []byte("{}"), Source: []byte{0, 1}, Module: &Module{Root: "é", Files: map[string]string{"a b": "\r\n"}}}
	got, err := Decode(encode(t, want))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := Decode([]byte(`{"version":4}`)); !errors.Is(err, ErrNotBundle) {
		t.Errorf("a bare state: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, &Bundle{State: []byte("{}"), Made: []byte("x")}))
	f.Fuzz(func(t *testing.T, content []byte) {
		if b, err := Decode(content); err == nil {
			_ = b.CheckMade()
			if len(b.State) > len(content) {
				t.Error("the state is larger than its bundle")
			}
		}
	})
}

func TestMadeFilesArePlainAndInside(t *testing.T) {
	for h, ok := range map[*tar.Header]bool{
		{Name: "out/é.txt"}: true,
		{Name: "../a"}:      false,
		{Name: "/a"}:        false,
		{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "b"}: false,
		{Name: "a", Size: MaxMadeBytes + 1}:                   false,
	} {
		var packed bytes.Buffer
		if err := tar.NewWriter(&packed).WriteHeader(h); err != nil {
			t.Fatal(err)
		}
		if err := (&Bundle{Made: packed.Bytes()}).CheckMade(); (err == nil) != ok {
			t.Errorf("%s: %v", h.Name, err)
		}
	}
}

func TestWhatAnExportRevealsOfAConfig(t *testing.T) {
	inputs := func(shared bool) *run.Inputs {
		return &run.Inputs{
			Source: &address.Address{Password: "never"}, SourceKey: &address.Key{Password: "never"},
			Env: []run.Value{{Name: "TOKEN", Value: "never", Secret: true}},
			Config: run.Config{
				Shared:       shared,
				Repositories: []address.Key{{Password: "never"}},
				Credentials:  []run.File{{Name: "a.ini", Data: []byte("own-file")}, {Name: ".git-credentials", Data: []byte("never")}, {Name: ".tofurc", Data: []byte("never")}, {Name: "vault.ini", Data: []byte("never"), From: &run.ManagedSecret{}}},
				Env:          []run.Value{{Name: "KEY", Value: "never", Secret: true}, {Name: "REGION", Value: "own-plain"}, {Name: "TF_VAR_a", Value: "own-variable", Secret: true}},
				Configuration: "terraform {\n  backend \"s3\" { bucket = \"own-backend\" }\n}\n/* own-comment */ provider \"aws\" {\n  token = \"own-token\"\n  password = \"x${local.a}\"\n}\n" +
					"locals { a = \"own-local\" }\n",
			},
		}
	}
	for _, shared := range []bool{false, true} {
		m, err := Describe(inputs(shared), &run.Code{}, run.Location{Backend: "s3"})
		if err != nil {
			t.Fatal(err)
		}
		text := encode(t, &Bundle{Module: m})
		for _, f := range m.Credentials {
			text = append(text, f.Data...)
		}
		for _, value := range []string{"never", "own-file", "own-plain", "own-variable", "own-backend", "own-comment", "own-token", "own-local"} {
			if has := bytes.Contains(text, []byte(value)); has != (!shared && value != "never") {
				t.Errorf("shared %t: holds %s: %t", shared, value, has)
			}
		}
		if kept := m.Backend.Type != ""; kept == shared || !strings.Contains(m.Configuration, `provider "aws"`) {
			t.Errorf("shared %t: backend %+v, configuration %s", shared, m.Backend, m.Configuration)
		}
	}
}
