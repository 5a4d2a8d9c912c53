package flux

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestTheReasonOfASourceThatCannotBeRead(t *testing.T) {
	for name, c := range map[string]struct {
		installed bool
		status    int
		class     run.Class
		reason    reason.Reason
	}{
		"Flux is not installed":        {false, http.StatusNotFound, run.Blocked, reason.FluxSourceUnusable},
		"the source does not exist":    {true, http.StatusNotFound, run.Blocked, reason.ReferenceNotFound},
		"the provider may not read it": {true, http.StatusForbidden, run.Blocked, reason.FluxSourceUnusable},
		"an outage does not block":     {true, http.StatusInternalServerError, run.Failed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case c.installed && r.URL.Path == "/apis/"+group:
					fmt.Fprint(w, `{"versions": [{"version": "v1"}]}`)
				case c.installed && r.URL.Path == "/apis/"+group+"/v1":
					fmt.Fprint(w, `{"resources": [{"name": "gitrepositories"}]}`)
				default:
					w.WriteHeader(c.status)
				}
			}))
			defer api.Close()
			client, err := New(&rest.Config{Host: api.URL}, Options{})
			if err != nil {
				t.Fatal(err)
			}
			_, err = client.Read(t.Context(), Reference{Kind: GitRepository, Namespace: "team", Name: "m"}, ".")
			if err == nil || run.ClassOf(err) != c.class || run.ReasonOf(err) != c.reason {
				t.Errorf("got %q with the reason %q: %v", run.ClassOf(err), run.ReasonOf(err), err)
			}
		})
	}
}
