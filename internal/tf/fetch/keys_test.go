package fetch

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/test/origin"
)

// basicHeader is the Authorization header for me:hunter2.
const basicHeader = "Basic bWU6aHVudGVyMg=="

// requiring serves only the requests that have exactly that Authorization header.
func requiring(header string, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != header {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		h(w, r)
	}
}

func proxyTo(host string) http.HandlerFunc {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host}).ServeHTTP
}

func TestHTTPKeys(t *testing.T) {
	mux, archive := http.NewServeMux(), answer(origin.Zip(t, files{"v": "1"}), "Etag", `"1"`)
	site, ca := serveTLS(t, mux)
	bearer, password := "Bearer hunter2", basicHeader
	mux.Handle("/a/m.zip", requiring(bearer, archive))
	mux.Handle("/b/m.zip", requiring(password, archive))
	mux.Handle("/open/m.zip", requiring("", archive))
	for _, to := range []string{"a", "b", "open"} {
		mux.Handle("/a/to-"+to+".zip", requiring(bearer, redirect("/"+to+"/m.zip")))
		mux.Handle("/a/to-"+to, requiring(bearer, answer(nil, pointerHeader, "../"+to+"/m.zip")))
	}
	access := keys(address.Key{URL: site, CA: ca}, address.Key{URL: site + "/a", Token: "hunter2"}, address.Key{URL: site + "/b", Username: "me", Password: "hunter2"})
	for _, path := range []string{"/a/to-a.zip", "/a/to-b.zip", "/a/to-open.zip", "/a/to-b", "/a/to-open"} {
		fetchOnly(t, mustParse(t, site+path), access)
	}
	fetch(t, mustParse(t, withLogin(site, "me:hunter2")+"/b/m.zip"), keys(address.Key{URL: site, CA: ca, Token: "old"}))
	refused(t, mustParse(t, site+"/a/to-open.zip"), keys(address.Key{URL: site + "/a", CA: ca, Token: "hunter2"}), errCertificate)

	web := origin.NewHTTP(t)
	plain := mustParse(t, web.Handle("m.zip", requiring(bearer, archive)))
	fetch(t, plain, keys(address.Key{URL: "http://" + web.Host(), Token: "hunter2"}))
	if message := refused(t, plain, keys(address.Key{URL: web.Host(), Token: "hunter2"}), errDenied); !strings.Contains(message, "sourceSecretRef") {
		t.Errorf("no fix in %q", message)
	}
}

func TestRegistryKeys(t *testing.T) {
	r := origin.NewRegistry(t)
	r.RequireToken("hunter2")
	a := mustParse(t, r.Publish("acme/vpc/aws", "1.0.0", files{"v": "1"}))
	with := func(prefix string) Access {
		return Access{CLIConfig: []byte(r.CLIConfig()), Keys: []address.Key{{URL: prefix, Token: "hunter2"}}, Env: files{"TF_TOKEN_registry_example_test": "old"}}
	}
	fetch(t, a, with("http://"+origin.RegistryHost+"/acme"))
	refused(t, a, with("http://"+origin.RegistryHost+"/other"), errDenied)
	refused(t, a, with("https://"+origin.RegistryHost), errDenied) // This one is served unencrypted.

	mux, files := http.NewServeMux(), origin.NewHTTP(t)
	site, ca := serveTLS(t, mux)
	mux.Handle("/.well-known/terraform.json", answer([]byte(`{"modules.v1":"/api"}`)))
	mux.Handle("/api/acme/vpc/aws/versions", requiring("Bearer hunter2", answer([]byte(`{"modules":[{"versions":[{"version":"1.0.0"}]}]}`))))
	mux.Handle("/api/acme/vpc/aws/1.0.0/download", requiring("Bearer hunter2", redirect("/elsewhere")))
	mux.Handle("/elsewhere", requiring("", answer(nil, pointerHeader, files.Handle("m.zip", requiring("Bearer own", answer(origin.Zip(t, sample)))))))
	fetch(t, mustParse(t, strings.TrimPrefix(site, "https://")+"/acme/vpc/aws"),
		keys(address.Key{URL: site + "/acme", Token: "hunter2", CA: ca}, address.Key{URL: "http://" + files.Host(), Token: "own"}))
}

func TestOCIKeys(t *testing.T) {
	o := origin.NewOCI(t)
	o.Push("team/m", "latest", sample)
	mux := http.NewServeMux()
	site, ca := serveTLS(t, mux)
	mux.Handle("/v2/", requiring("Bearer hunter2", proxyTo(o.Host())))
	mux.Handle("/v2/team/m/blobs/", requiring("Bearer hunter2", func(w http.ResponseWriter, r *http.Request) { redirect("/store"+r.URL.Path)(w, r) }))
	mux.Handle("/store/", http.StripPrefix("/store", requiring("", proxyTo(o.Host()))))
	fetch(t, mustParse(t, strings.Replace(site, "https", "oci", 1)+"/team/m"), keys(address.Key{URL: site + "/team", Token: "hunter2", CA: ca}))

	o.RequireAuth("me", "hunter2")
	a := mustParse(t, o.URL("team/m"))
	fetch(t, a, keys(address.Key{Username: "me", Password: "hunter2"}.For(&a)...))
	refused(t, a, keys(address.Key{URL: o.URL("te"), Username: "me", Password: "hunter2"}), errDenied)
	refused(t, a, keys(address.Key{URL: "https://" + o.Host(), Username: "me", Password: "hunter2"}), nil)
}

func TestAGitKeyStaysWithItsRepository(t *testing.T) {
	g := origin.NewGit(t)
	g.RequireAuth("me", "hunter2")
	lib := g.Sibling("lib")
	g.Submodule("lib", "../lib.git", lib.Commit(files{"v": "1"}))
	key := func(prefix string) address.Key { return address.Key{URL: prefix, Username: "me", Password: "hunter2"} }

	refused(t, mustParse(t, g.URL()), keys(key(g.URL())), errDenied)
	fetchOnly(t, mustParse(t, g.URL()), keys(key(g.URL()), key(lib.URL())))
	fetchOnly(t, mustParse(t, g.URL()), Access{Keys: []address.Key{key(g.URL())}, GitCredentials: []byte(g.Credentials())})
	fetchOnly(t, mustParse(t, withLogin(lib.URL(), "me:hunter2")), keys(address.Key{URL: lib.URL(), Token: "old"}))
	refused(t, mustParse(t, lib.URL()), keys(key("https://"+g.Host())), errDenied)

	// This server asks for the key first, and only then redirects.
	web := origin.NewHTTP(t)
	web.Handle("old.git/info/refs", requiring(basicHeader, redirect("/lib.git/info/refs?service=git-upload-pack")))
	web.Handle("lib.git/info/refs", proxyTo(g.Host()))
	web.Handle("lib.git/git-upload-pack", proxyTo(g.Host()))
	site := "http://" + web.Host()
	refused(t, mustParse(t, site+"/old.git"), keys(key(site+"/old.git")), errDenied)
	fetch(t, mustParse(t, site+"/old.git"), keys(key(site)))
}

func keys(list ...address.Key) Access { return Access{Keys: list} }

func TestTokensForTheEngine(t *testing.T) {
	same(t, files{"TF_TOKEN_my__registry_test": "first"}, RegistryTokens([]address.Key{
		{URL: "https://My-Registry.test:443/", Token: "first"}, {URL: "my-registry.test", Token: "second"},
		{URL: "h.test/team", Token: "part"}, {URL: "h.test", Username: "me", Password: "p"}, {Token: "unbound"},
	}))
}
