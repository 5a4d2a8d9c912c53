package origin

import (
	"fmt"
	"net/http"
)

// Render returns a comment's HTML, as the repository's pages would show it.
func (r *GiteaRepo) Render(markdown string) string {
	tb := r.owner.forge.tb
	tb.Helper()
	status, html := r.owner.send(http.MethodPost, "/markdown", fmt.Sprintf(`{"Mode":"comment","Context":%q,"Text":%s}`, r.owner.forge.URL+"/"+r.path(), encode(tb, markdown)))
	if status != http.StatusOK {
		tb.Fatalf("cannot render Markdown: status %d: %s", status, html)
	}
	return string(html)
}
