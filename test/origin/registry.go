package origin

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// RegistryHost is the made-up host name that CLIConfig maps to a Registry.
const RegistryHost = "registry.example.test"

// Registry speaks the module registry protocol.
type Registry struct {
	web      *HTTP
	token    string
	versions map[string][]string
}

// NewRegistry starts a registry with no modules.
func NewRegistry(tb testing.TB) *Registry {
	tb.Helper()
	return &Registry{web: NewHTTP(tb), versions: map[string][]string{}}
}

// CLIConfig returns the host block that lets the provider and both engines
// reach the registry as RegistryHost, without DNS or TLS.
func (r *Registry) CLIConfig() string {
	return fmt.Sprintf("host %q {\n  services = {\n    \"modules.v1\" = %q\n  }\n}\n", RegistryHost, r.web.http.URL+"/v1/modules/")
}

// RequireToken makes the API, but not the archives, ask for a bearer token.
func (r *Registry) RequireToken(token string) {
	r.web.mu.Lock()
	defer r.web.mu.Unlock()
	r.token = token
}

// Publish adds a version of namespace/name/system, and returns the module's address.
func (r *Registry) Publish(module, version string, files map[string]string) string {
	r.web.tb.Helper()
	path := "/archives/" + module + "/" + version + ".tar.gz"
	r.web.Put(path, TarGz(r.web.tb, files))
	return r.PublishAt(module, version, path)
}

// PublishAt is Publish for a version whose files are at another address.
func (r *Registry) PublishAt(module, version, location string) string {
	r.api(module+"/"+version+"/download", func(w http.ResponseWriter) {
		w.Header().Set("X-Terraform-Get", location)
		w.WriteHeader(http.StatusNoContent)
	})
	r.web.mu.Lock()
	r.versions[module] = append(r.versions[module], fmt.Sprintf(`{"version":%q}`, version))
	listing := strings.Join(r.versions[module], ",")
	r.web.mu.Unlock()
	r.api(module+"/versions", func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"modules":[{"versions":[%s]}]}`, listing)
	})
	return RegistryHost + "/" + module
}

// Requests counts every request so far.
func (r *Registry) Requests() int { return r.web.Requests() }

// Close makes the registry unreachable.
func (r *Registry) Close() { r.web.Close() }

func (r *Registry) api(path string, answer func(http.ResponseWriter)) {
	r.web.Handle("/v1/modules/"+path, func(w http.ResponseWriter, req *http.Request) {
		r.web.mu.Lock()
		token := r.token
		r.web.mu.Unlock()
		if token != "" && req.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		answer(w)
	})
}
