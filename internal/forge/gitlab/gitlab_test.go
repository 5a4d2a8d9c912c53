package gitlab

import (
	"fmt"
	"testing"

	"github.com/provideriac/provider-iac/internal/forge"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct{ repository, apiURL, want string }{
		{"https://gitlab.com/g/sub/r.git", "", "[{https://gitlab.com/api/v4 g/sub/r}]"},
		{"ssh://git@altssh.gitlab.com:443/g/r.git", "", "[{https://gitlab.com/api/v4 g/r}]"},
		{"git@h.test:g/sub/r.git", "", "[{https://h.test/api/v4 g/sub/r}]"},
		{"https://h.test/lab/g/r", "", "[{https://h.test/api/v4 lab/g/r} {https://h.test/lab/api/v4 g/r}]"},
		{"https://h.test/lab/g/r", "https://h.test/lab/api/v4/", "[{https://h.test/lab/api/v4 g/r}]"},
		{"https://h.test/labs/g/r", "http://inner/lab", "[{http://inner/lab/api/v4 labs/g/r}]"},
		{"git@h.test:lab/r.git", "https://h.test/lab", "[{https://h.test/lab/api/v4 lab/r}]"},
		{"https://gitlab.com/g/r/-/merge_requests", "", "[]"},
	} {
		places, err := locate(forge.Config{Repository: c.repository, APIURL: c.apiURL})
		if fmt.Sprint(places) != c.want || (err != nil) != (c.want == "[]") {
			t.Errorf("for %+v, got %v and %v", c, places, err)
		}
	}
}
