package forgetest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/provideriac/provider-iac/internal/forge"
)

// Webhook delivers each later change to url, before the method that makes the change returns.
func (f *Fake) Webhook(url, secret string) {
	defer f.lock()()
	f.hook, f.secret = url, secret
}

func (f *Fake) deliver(e forge.Event) {
	f.tb.Helper()
	unlock := f.lock()
	url, secret := f.hook, f.secret
	describe := hub{f}.event
	if f.kind == forge.GitLab {
		describe = lab{f}.event
	}
	name, payload := describe(e)
	unlock()
	if url == "" {
		return
	}
	if err := f.post(url, secret, name, payload); err != nil {
		f.tb.Errorf("cannot deliver %s: %v", name, err)
	}
}

func (f *Fake) post(url, secret, name string, payload object) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(f.tb.Context(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if f.kind == forge.GitLab {
		req.Header.Set("X-Gitlab-Event", name)
		req.Header.Set("X-Gitlab-Token", secret)
	} else {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		req.Header.Set("X-Github-Event", name)
		req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (h hub) event(e forge.Event) (name string, payload object) {
	switch e.Type {
	case forge.EventPush:
		return "push", object{"repository": h.repo(), "ref": "refs/heads/" + e.Branch}
	case forge.EventComment:
		issue := object{"number": e.Number, "pull_request": object{"html_url": h.showPull(h.pull(e.Number))["html_url"]}}
		return "issue_comment", object{"repository": h.repo(), "action": "created", "issue": issue}
	default:
		return "pull_request", object{"repository": h.repo(), "action": "synchronize", "number": e.Number, "pull_request": h.showPull(h.pull(e.Number))}
	}
}

func (l lab) event(e forge.Event) (name string, payload object) {
	project := object{
		"id": repoID, "default_branch": "main", "web_url": l.URL + l.path,
		"git_http_url": l.cloneURL, "git_ssh_url": "git@127.0.0.1:" + labProject + ".git",
	}
	switch e.Type {
	case forge.EventPush:
		return "Push Hook", object{"project": project, "object_kind": "push", "ref": "refs/heads/" + e.Branch}
	case forge.EventComment:
		return "Note Hook", object{
			"project": project, "object_kind": "note",
			"object_attributes": object{"noteable_type": "MergeRequest"}, "merge_request": object{"iid": e.Number}, //nolint:misspell // GitLab spells it so.
		}
	default:
		return "Merge Request Hook", object{"project": project, "object_kind": "merge_request", "object_attributes": object{"iid": e.Number}}
	}
}
