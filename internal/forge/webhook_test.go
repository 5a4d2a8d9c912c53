package forge

import (
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func headers(pairs ...string) http.Header {
	h := http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		h.Set(pair[0], pair[1])
	}
	return h
}

func signed(secret, event, body string) http.Header {
	signature := hex.EncodeToString(sign([]byte(secret), []byte(body)))
	return headers("X-GitHub-Event", event, "X-Hub-Signature-256", "sha256="+signature,
		"X-Gitea-Event", event, "X-Gitea-Signature", signature, "X-Gitlab-Token", secret)
}

func TestWebhookSignatures(t *testing.T) {
	// These are the published examples of GitHub and of Standard Webhooks. GitHub's is not JSON.
	const hubSecret, hubBody = "It's a Secret to Everybody", "Hello, World!"
	const labSecret, labBody = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`
	hub := headers("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
	lab := func(timestamp string) http.Header {
		return headers("Webhook-Id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "Webhook-Timestamp", timestamp,
			"Webhook-Signature", "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=")
	}
	large := "{}" + strings.Repeat(" ", MaxDelivery)
	for name, c := range map[string]struct {
		kind         Kind
		secret, body string
		header       http.Header
		want         error
	}{
		"GitHub's example":          {GitHub, hubSecret, hubBody, hub, ErrPayload},
		"a secret from an editor":   {GitHub, "\uFEFF" + hubSecret + "\r\n", hubBody, hub, ErrPayload},
		"another body":              {GitHub, hubSecret, hubBody + " ", hub, ErrSignature},
		"a token for a signature":   {GitHub, "s", "{}", headers("X-Gitlab-Token", "s"), ErrSignature},
		"a signing token":           {GitLab, labSecret, labBody, lab("1614265330"), nil},
		"another timestamp":         {GitLab, labSecret, labBody, lab("1614265331"), ErrSignature},
		"the start of a token":      {GitLab, "secret", "{}", headers("X-Gitlab-Token", "sec"), ErrSignature},
		"no signature":              {Gitea, "s", "{}", headers(), ErrSignature},
		"no secret and no token":    {GitLab, "\n", "{}", headers(), ErrSignature},
		"signed with no secret":     {GitHub, "", "{}", signed("", "push", "{}"), ErrSignature},
		"an unknown forge":          {"Other", "s", "{}", signed("s", "push", "{}"), ErrSignature},
		"a body that is over limit": {GitHub, "s", large, signed("s", "push", large), ErrTooLarge},
	} {
		if _, err := ParseWebhook(c.kind, []byte(c.secret), c.header, []byte(c.body)); !errors.Is(err, c.want) {
			t.Errorf("%s: got the error %v, want %v", name, err, c.want)
		}
	}
}

var deliveries = []struct {
	kind       Kind
	name, body string
	want       Event
}{
	{GitHub, "push", `{"ref":"refs/heads/release/1"}`, Event{Type: EventPush, Branch: "release/1"}},
	{GitHub, "push", `{"ref":"refs/tags/main"}`, Event{Type: EventOther}},
	{GitHub, "ping", `{"repository":{"html_url":"u"}}`, Event{Type: EventOther, Repository: Repository{WebURL: "u"}}},
	{GitHub, "issue_comment", `{"issue":{"number":3}}`, Event{Type: EventOther}},
	{Gitea, "issue_comment", `{"issue":{"number":3,"pull_request":null}}`, Event{Type: EventOther}},
	{Gitea, "issue_comment", `{"issue":{"number":3,"pull_request":{"merged":false}}}`, Event{Type: EventComment, Number: 3}},
	{GitLab, "", `{"object_kind":"tag_push","ref":"refs/tags/v1"}`, Event{Type: EventOther}},
	{GitLab, "", `{"object_kind":"note","issue":{"iid":3}}`, Event{Type: EventOther}},
	{GitLab, "", `{"object_kind":"merge_request","object_attributes":{"id":99,"iid":3}}`, Event{Type: EventPullRequest, Number: 3}},
}

func TestWebhookEvents(t *testing.T) {
	for _, c := range deliveries {
		if got, err := ParseWebhook(c.kind, []byte("s"), signed("s", c.name, c.body), []byte(c.body)); got != c.want || err != nil {
			t.Errorf("for %s, got %+v and %v, want %+v", c.body, got, err, c.want)
		}
	}
}

func TestGitHubsForm(t *testing.T) {
	body := url.Values{"payload": {`{"number":3}`}}.Encode()
	header := signed("s", "pull_request", body)
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	if got, err := ParseWebhook(GitHub, []byte("s"), header, []byte(body)); got.Number != 3 || err != nil {
		t.Errorf("got %+v and %v", got, err)
	}
}

func FuzzParseWebhook(f *testing.F) {
	for _, c := range deliveries {
		f.Add(c.name, "application/json", c.body)
	}
	f.Add("push", "application/x-www-form-urlencoded", "payload=%7B%7D&%zz")
	f.Fuzz(func(t *testing.T, name, media, body string) {
		header := signed("secret", name, body)
		header.Set("Content-Type", media)
		for _, kind := range []Kind{GitHub, GitLab, Gitea} {
			if e, err := ParseWebhook(kind, []byte("another"), header, []byte(body)); err == nil || e != (Event{}) {
				t.Errorf("%s with another secret: got %+v and %v", kind, e, err)
			}
			e, _ := ParseWebhook(kind, []byte("secret"), header, []byte(body))
			if (e.Type == EventPush) != (e.Branch != "") || (e.Type == EventPullRequest || e.Type == EventComment) != (e.Number > 0) {
				t.Errorf("%s: got %+v", kind, e)
			}
		}
	})
}
