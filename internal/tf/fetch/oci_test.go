package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/provideriac/provider-iac/internal/httpclient"
	"github.com/provideriac/provider-iac/test/origin"
)

func TestOCI(t *testing.T) {
	const orasDefault = "application/vnd.oci.image.layer.v1.tar"
	o, tgz := origin.NewOCI(t), origin.TarGz(t, sample)
	url := o.URL("team/m")
	digest := o.Push("team/m", "latest", sample)
	for module, want := range map[string]string{
		url:                "latest@" + digest,
		url + "@" + digest: digest,
		url + "?tag=flux":  "flux@" + o.PushLayer("team/m", "flux", "application/vnd.cncf.flux.content.v1.tar+gzip", "", tgz),
		url + ":oras":      "oras@" + o.PushLayer("team/m", "oras", orasDefault, "module.tgz", tgz),
	} {
		got, tree := fetch(t, mustParse(t, module), Access{})
		same(t, want, got.Revision)
		same(t, sample, tree)
	}
	o.PushLayer("team/m", "loose", orasDefault, "main.tf", []byte("locals {}"))
	refused(t, mustParse(t, url+":loose"), Access{}, errNoLayer)
	refused(t, mustParse(t, url+":typo"), Access{}, errNotFound)
	o.Close()
	refused(t, mustParse(t, url), Access{}, errUnreachable)
}

func TestOCICredentials(t *testing.T) {
	o := origin.NewOCI(t)
	o.RequireAuth("me", "hunter2")
	o.Push("team/m", "latest", sample)
	a := mustParse(t, o.URL("team/m"))
	block := func(prefix, password string) string {
		return fmt.Sprintf("oci_credentials %q {\n username = \"me\"\n password = %q\n}\n", o.Host()+prefix, password)
	}
	fetch(t, mustParse(t, withLogin(o.URL("team/m"), "me:hunter2")), Access{})
	fetch(t, a, Access{CLIConfig: []byte(block("", "other") + block("/team", "hunter2"))})
	refused(t, a, Access{CLIConfig: []byte(block("/te", "hunter2"))}, errDenied)
}

func TestOCIUsesPlainHTTPOnlyOnLoopback(t *testing.T) {
	for host, want := range map[string]string{"127.0.0.1:5000": "http", "[::1]": "http", "localhost": "http", "registry.test": "https", "192.0.2.1": "https"} {
		//nolint:bodyclose // Nothing is sent.
		_, _ = tlsOnly{next: httpclient.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			same(t, want, r.URL.Scheme)
			return nil, errors.ErrUnsupported
		})}.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+host+"/v2/", nil))
	}
}
