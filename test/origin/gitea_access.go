package origin

import (
	"crypto/rand"
	"fmt"
	"net/http"
)

// NewToken returns a token with some of the user's rights, such as write:issue.
func (u *GiteaUser) NewToken(scopes ...string) string {
	u.forge.tb.Helper()
	return u.call(http.MethodPost, "/users/"+u.Name+"/tokens", fmt.Sprintf(`{"name":%q,"scopes":%s}`, rand.Text(), encode(u.forge.tb, scopes))).SHA1
}

// Collaborator gives a user the permission read, write or admin.
func (r *GiteaRepo) Collaborator(u *GiteaUser, permission string) {
	r.owner.forge.tb.Helper()
	r.owner.call(http.MethodPut, r.api("/collaborators/"+u.Name), fmt.Sprintf(`{"permission":%q}`, permission))
}

// NewOrgRepo creates an organisation that the user owns, with one empty repository.
func (u *GiteaUser) NewOrgRepo(org, name string) *GiteaRepo {
	u.forge.tb.Helper()
	u.call(http.MethodPost, "/orgs", fmt.Sprintf(`{"username":%q}`, org))
	u.call(http.MethodPost, "/orgs/"+org+"/repos", fmt.Sprintf(`{"name":%q,"private":true,"default_branch":"main"}`, name))
	return &GiteaRepo{owner: u, org: org, name: name}
}

// Team lets members read or write the code and pull requests of an organisation's repository.
func (r *GiteaRepo) Team(name, permission string, members ...*GiteaUser) {
	r.owner.forge.tb.Helper()
	id := r.owner.call(http.MethodPost, "/orgs/"+r.org+"/teams", fmt.Sprintf(
		`{"name":%q,"includes_all_repositories":true,"units_map":{"repo.code":%[2]q,"repo.pulls":%[2]q}}`, name, permission)).ID
	for _, member := range members {
		r.owner.call(http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", id, member.Name), "")
	}
}
