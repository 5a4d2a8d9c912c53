package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Why a delivery is refused.
var (
	ErrSignature = errors.New("the delivery is not signed with the webhook secret")
	ErrTooLarge  = fmt.Errorf("the delivery is over %d MiB", MaxDelivery>>20)
	ErrPayload   = errors.New("the delivery is not an event in JSON")
)

// ParseWebhook verifies a delivery, and returns its event. secret is the raw value from the Secret.
// If it is empty, every delivery is refused.
func ParseWebhook(kind Kind, secret []byte, header http.Header, body []byte) (Event, error) {
	if len(body) > MaxDelivery {
		return Event{}, ErrTooLarge
	}
	key := clean(secret)
	if key == "" {
		return Event{}, ErrSignature
	}
	// For a form-encoded delivery, GitHub signs the whole form, but Gitea signs only the JSON in
	// it.
	switch kind {
	case GitHub:
		if equal(header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(sign([]byte(key), body))) {
			return gitHubEvent(header.Get("X-Github-Event"), payload(header, body))
		}
	case Gitea:
		body = payload(header, body)
		if equal(header.Get("X-Gitea-Signature"), hex.EncodeToString(sign([]byte(key), body))) {
			return gitHubEvent(header.Get("X-Gitea-Event"), body)
		}
	case GitLab:
		if equal(header.Get("X-Gitlab-Token"), key) || gitLabSigned(key, header, body) {
			return gitLabEvent(body)
		}
	}
	return Event{}, ErrSignature
}

func sign(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// equal compares in constant time. It compares digests, so that a token's length does not leak
// either.
func equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

// gitLabSigned checks a delivery against a GitLab signing token, as Standard Webhooks specifies.
func gitLabSigned(token string, header http.Header, body []byte) bool {
	encoded, ok := strings.CutPrefix(token, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil || len(key) == 0 {
		return false
	}
	prefix := header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "."
	want := "v1," + base64.StdEncoding.EncodeToString(sign(key, []byte(prefix), body))
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(got string) bool { return equal(got, want) })
}

// payload returns a delivery's JSON, which a hook may be set to send in a form.
func payload(header http.Header, body []byte) []byte {
	if media, _, _ := mime.ParseMediaType(header.Get("Content-Type")); media != "application/x-www-form-urlencoded" {
		return body
	}
	form, _ := url.ParseQuery(string(body)) // A bad form gives no payload, which is refused.
	return []byte(form.Get("payload"))
}

// gitHubEvent parses GitHub's format, which Gitea also uses.
func gitHubEvent(name string, body []byte) (Event, error) {
	var p struct {
		Ref        string `json:"ref"`
		Number     int64  `json:"number"`
		Repository struct {
			WebURL        string `json:"html_url"`
			HTTPURL       string `json:"clone_url"`
			SSHURL        string `json:"ssh_url"`
			DefaultBranch string `json:"default_branch"`
		} `json:"repository"`
		Issue struct {
			Number      int64     `json:"number"`
			PullRequest *struct{} `json:"pull_request"`
		} `json:"issue"`
	}
	if json.Unmarshal(body, &p) != nil {
		return Event{}, ErrPayload
	}
	e := Event{Type: EventOther, Repository: Repository(p.Repository)}
	switch {
	case name == "push":
		return e.push(p.Ref), nil
	case name == "pull_request":
		return e.about(EventPullRequest, p.Number), nil
	case name == "issue_comment" && p.Issue.PullRequest != nil:
		return e.about(EventComment, p.Issue.Number), nil
	}
	return e, nil
}

func gitLabEvent(body []byte) (Event, error) {
	type numbered struct {
		IID int64 `json:"iid"`
	}
	var p struct {
		Kind    string `json:"object_kind"`
		Ref     string `json:"ref"`
		Project struct {
			WebURL        string `json:"web_url"`
			HTTPURL       string `json:"git_http_url"`
			SSHURL        string `json:"git_ssh_url"`
			DefaultBranch string `json:"default_branch"`
		} `json:"project"`
		Object       numbered `json:"object_attributes"`
		MergeRequest numbered `json:"merge_request"`
	}
	if json.Unmarshal(body, &p) != nil {
		return Event{}, ErrPayload
	}
	e := Event{Type: EventOther, Repository: Repository(p.Project)}
	switch p.Kind {
	case "push":
		return e.push(p.Ref), nil
	case "merge_request":
		return e.about(EventPullRequest, p.Object.IID), nil
	case "note":
		return e.about(EventComment, p.MergeRequest.IID), nil
	}
	return e, nil
}

func (e Event) push(ref string) Event {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok && branch != "" {
		e.Type, e.Branch = EventPush, branch
	}
	return e
}

func (e Event) about(t EventType, number int64) Event {
	if number > 0 {
		e.Type, e.Number = t, number
	}
	return e
}
