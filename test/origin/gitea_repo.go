package origin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// giteaReply has the fields that are read from any of the API's answers.
type giteaReply struct {
	ID     int64  `json:"id"`
	SHA1   string `json:"sha1"`
	Number int    `json:"number"`
	Commit struct {
		SHA string `json:"sha"`
	} `json:"commit"`
}

// call sends a JSON body to the API, and fails the test unless the request succeeds.
func (u *GiteaUser) call(method, path, body string) giteaReply {
	u.forge.tb.Helper()
	return callAs[giteaReply](u, method, path, body)
}

// callAs is like call, but decodes the response into any type.
func callAs[T any](u *GiteaUser, method, path, body string) (reply T) {
	tb := u.forge.tb
	tb.Helper()
	status, answer := u.send(method, path, body)
	if status >= http.StatusMultipleChoices {
		tb.Fatalf("%s %s: status %d: %s", method, path, status, answer)
	}
	if len(answer) > 0 {
		check(tb, json.Unmarshal(answer, &reply))
	}
	return reply
}

func (u *GiteaUser) send(method, path, body string) (status int, answer []byte) {
	tb := u.forge.tb
	tb.Helper()
	req, err := http.NewRequestWithContext(tb.Context(), method, u.forge.URL+"/api/v1"+path, strings.NewReader(body))
	check(tb, err)
	req.Header.Set("Content-Type", "application/json")
	req.SetBasicAuth(u.Name, u.Password)
	resp, err := u.forge.Client.Do(req)
	check(tb, err)
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	check(tb, err)
	return resp.StatusCode, answer
}

func encode[T any](tb testing.TB, value T) string {
	tb.Helper()
	text, err := json.Marshal(value)
	check(tb, err)
	return string(text)
}

// URL returns the prefix of the user's repositories.
func (u *GiteaUser) URL() string { return u.forge.URL + "/" + u.Name }

// A GiteaRepo is a private repository. Its default branch is main.
type GiteaRepo struct {
	owner *GiteaUser
	name  string

	// org is the organisation that owns the repository, or "" if the user owns it.
	org string
}

// NewRepo creates an empty repository.
func (u *GiteaUser) NewRepo(name string) *GiteaRepo {
	u.forge.tb.Helper()
	u.call(http.MethodPost, "/user/repos", fmt.Sprintf(`{"name":%q,"private":true,"default_branch":"main"}`, name))
	return &GiteaRepo{owner: u, name: name}
}

// URL returns the repository's HTTPS address, which is also a module address.
func (r *GiteaRepo) URL() string { return r.owner.forge.URL + "/" + r.path() + ".git" }

// SSHURL is URL for SSH.
func (r *GiteaRepo) SSHURL() string {
	return "ssh://git@" + r.owner.forge.sshHost + "/" + r.path() + ".git"
}

// Commit adds or replaces plain files on main, and returns the hash.
func (r *GiteaRepo) Commit(files map[string]string) string {
	r.owner.forge.tb.Helper()
	return r.CommitOn("main", files)
}

// Tag puts a tag on main.
func (r *GiteaRepo) Tag(name string) {
	r.owner.forge.tb.Helper()
	callAs[struct{}](r.owner, http.MethodPost, r.api("/tags"), fmt.Sprintf(`{"tag_name":%q,"target":"main"}`, name)) // A tag's id is a string, which giteaReply cannot decode.
}

// Rename moves the repository. Its old address redirects.
func (r *GiteaRepo) Rename(name string) {
	r.owner.forge.tb.Helper()
	r.owner.call(http.MethodPatch, r.api(""), fmt.Sprintf(`{"name":%q}`, name))
	r.name = name
}

// DeployKey returns a new private key that can read this repository alone.
func (r *GiteaRepo) DeployKey() string {
	r.owner.forge.tb.Helper()
	signer, private := newKey(r.owner.forge.tb)
	public := signer.PublicKey()
	r.owner.call(http.MethodPost, r.api("/keys"),
		fmt.Sprintf(`{"title":%q,"key":%q,"read_only":true}`, ssh.FingerprintSHA256(public), ssh.MarshalAuthorizedKey(public)))
	return private
}

// Fork lets another user read the repository, and returns that user's fork.
func (r *GiteaRepo) Fork(by *GiteaUser) *GiteaRepo {
	r.owner.forge.tb.Helper()
	r.Collaborator(by, "read")
	by.call(http.MethodPost, r.api("/forks"), "{}")
	return &GiteaRepo{owner: by, name: r.name}
}

// PullRequest proposes a fork's main. Its head is at refs/pull/<number>/head.
func (r *GiteaRepo) PullRequest(fork *GiteaRepo) (number int) {
	r.owner.forge.tb.Helper()
	return fork.owner.call(http.MethodPost, r.api("/pulls"), fmt.Sprintf(`{"title":"Change","base":"main","head":%q}`, fork.owner.Name+":main")).Number
}

func (r *GiteaRepo) api(path string) string { return "/repos/" + r.path() + path }

func (r *GiteaRepo) path() string { return cmp.Or(r.org, r.owner.Name) + "/" + r.name }
