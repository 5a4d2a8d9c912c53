package forge

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSameRepository(t *testing.T) {
	const repo = "https://git.example.com/platform/modules"
	for address, want := range map[string]bool{
		repo + ".git":  true,
		repo + ".git/": true,
		"HTTPS://Git.Example.com:443/Platform/Modules\n":        true,
		"git.example.com/platform/modules":                      true,
		"git@git.example.com:platform/modules.git":              true,
		"ssh://git@git.example.com:22/platform/modules":         true,
		"git::" + repo + ".git//rds?ref=main":                   true,
		"git::git@git.example.com:platform/modules.git?ref=a/b": true,
		"https://user:secret@git.example.com/platform/modules":  true,

		repo + "-old":     false,
		repo + "/rds":     false,
		repo + "/../else": false,
		"https://git.example.com:8443/platform/modules":       false,
		"https://git.example.com@other.test/platform/modules": false,
		"https://git.example.com.other.test/platform/modules": false,
		"s3://git.example.com/platform/modules":               false,
		"":                                                    false,
	} {
		if got := SameRepository(repo, address); got != want {
			t.Errorf("SameRepository with %q = %t, want %t", address, got, want)
		}
	}
	if (Repository{}).Is("") {
		t.Error("no address is that of no repository")
	}
}

func TestAddressesQuoteNoSecret(t *testing.T) {
	for _, cfg := range []Config{
		{Repository: "https://hunter2@git.example.com/a/b"},
		{Repository: "https://me:hunter2@git.example.com/a/%zz"},
		{Repository: "https://git.example.com/hunter2"},
		{Repository: "https://git.example.com/a/b%3Fhunter2"},
		{Repository: "git.example.com/a/b", APIURL: "https://me:hunter2@git.example.com"},
		{Repository: "git.example.com/a/b", APIURL: "https://git.example.com/api?token=hunter2"},
		{Repository: "git.example.com/a/b", APIURL: "hunter2"},
	} {
		if _, _, err := cfg.Addresses(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("for %+v, got the error %v", cfg, err)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"https://h/a/b.git", "git@h:a/b", "ssh://git@[::1]:2222/a/b/c", "git::h/a/b//c?ref=d", "@:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseAddress(text)
		if err != nil {
			return
		}
		if path := "/" + strings.Join(a.Path, "/") + "/"; len(a.Path) < 2 || a.Host == "" || strings.Contains(path, "/../") || strings.ContainsAny(path, "?#%") {
			t.Errorf("got %+v", a)
		}
	})
}

func TestFittedStatus(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Status{Description: rapid.StringN(0, 300, -1).Draw(t, "description")}.Fitted()
		if !DescriptionLimit.Fits(s.Description) || strings.ContainsFunc(s.Description, func(r rune) bool { return r == '\n' || r > 0xFFFF }) || s.Fitted() != s {
			t.Fatalf("got %q", s.Description)
		}
	})
}
