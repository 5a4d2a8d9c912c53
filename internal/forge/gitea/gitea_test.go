package gitea

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/forge"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct{ repository, apiURL, want string }{
		{"http://gitea.git.svc:3000/o/r.git", "", "http://gitea.git.svc:3000"},
		{"https://h.test/tools/gitea/o/r", "", "https://h.test/tools/gitea"},
		{"ssh://git@h.test:2222/o/r.git", "", "https://h.test"},
		{"git@h.test:o/r.git", "https://h.test/gitea/api/v1/", "https://h.test/gitea"},
		{"https://h.test/gitea/o/r", "http://inner:3000", "http://inner:3000"},
	} {
		root, owner, name, err := locate(forge.Config{Repository: c.repository, APIURL: c.apiURL})
		if root != c.want || owner != "o" || name != "r" || err != nil {
			t.Errorf("for %+v, got %s, %s/%s and %v", c, root, owner, name, err)
		}
	}
}
