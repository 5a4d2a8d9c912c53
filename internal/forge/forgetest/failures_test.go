package forgetest_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/connect"
	"github.com/provideriac/provider-iac/internal/forge/forgetest"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

func check(t *testing.T, cfg forge.Config) error {
	t.Helper()
	return second(must(connect.New(cfg))(t).Repository(t.Context()))
}

func testBadConfiguration(t *testing.T, s *site) {
	key, wrong := forge.KeyToken, "0123456789abcdef0123456789abcdef01234567"
	if s.config.Value(key) == "" {
		der := must(x509.MarshalPKCS8PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048))(t)))(t)
		key, wrong = forge.KeyAppPrivateKey, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	}
	err := check(t, s.with(key, wrong))
	is(t, err, forge.ErrCredentials)
	if strings.Contains(err.Error(), wrong) {
		t.Errorf("the error has the credential: %v", err)
	}

	cfg := s.config
	cfg.Repository = strings.Replace(cfg.Repository, "modules", "missing", 1)
	is(t, check(t, cfg), forge.ErrNotFound)
	is(t, second(must(connect.New(cfg))(t).PullRequests(t.Context())), forge.ErrNotFound)

	if err := check(t, s.with(forge.KeyCA, "")); !errors.Is(err, forge.ErrUnavailable) || !strings.Contains(err.Error(), forge.KeyCA) {
		t.Errorf("without the CA, got the error %v", err)
	}

	cfg = s.with(key, s.config.Value(key))
	for name := range cfg.Secret { // as Notepad saves them
		cfg.Secret[name] = []byte("\uFEFF" + strings.ReplaceAll(cfg.Value(name)+"\n", "\n", "\r\n"))
	}
	is(t, check(t, cfg), nil)
}

func testFailures(t *testing.T, s *site) {
	number, _ := s.open(false, mainFile)
	pr := s.pull(t, number)

	t.Run("Outage", func(t *testing.T) {
		s.Fail(forgetest.Refuse(http.StatusServiceUnavailable, "Retry-After", "5"))
		is(t, second(s.client.PullRequests(t.Context())), forge.ErrUnavailable)
		is(t, second(s.client.Files(t.Context(), pr)), forge.ErrUnavailable)
		is(t, second(s.client.CanWrite(t.Context(), forge.User{ID: 2, Name: forgetest.Writer})), forge.ErrUnavailable)
		is(t, second(s.client.HeadWhen(t.Context(), pr, forge.Comment{})), forge.ErrUnavailable)
		is(t, s.client.EditComment(t.Context(), number, 1, "text"), forge.ErrUnavailable)
		is(t, s.client.SetStatus(t.Context(), pr, forge.Status{State: forge.Success}), forge.ErrUnavailable)
		is(t, second(s.restart(t).Repository(t.Context())), forge.ErrUnavailable)
		s.Fail(nil)
		equal(t, "afterwards", pr, s.pull(t, number))
	})

	t.Run("LostAnswer", func(t *testing.T) {
		s.Fail(forgetest.LoseWrites)
		is(t, second(s.client.CreateComment(t.Context(), number, "once")), forge.ErrUnavailable)
		equal(t, "comments", 1, len(must(s.client.Comments(t.Context(), number))(t)))
	})

	t.Run("NotAnAPI", func(t *testing.T) {
		s.Fail(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, "<html>Sign in</html>") })
		is(t, second(s.restart(t).Repository(t.Context())), rest.ErrNotAPI)
		is(t, second(s.client.PullRequests(t.Context())), rest.ErrNotAPI)
	})

	t.Run("RedirectToAnotherHost", func(t *testing.T) {
		other := forgetest.NewFront(t, http.NotFoundHandler())
		s.Fail(forgetest.Refuse(http.StatusTemporaryRedirect, "Location", other.URL))
		is(t, second(s.client.PullRequests(t.Context())), rest.ErrNotAPI)
		equal(t, "requests there", nil, other.Drain())
	})

	t.Run("RateLimit", func(t *testing.T) {
		reset := time.Now().Add(30 * time.Minute)
		s.Fail(map[forge.Kind]forgetest.Fault{
			forge.GitHub: forgetest.Refuse(http.StatusForbidden, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", strconv.FormatInt(reset.Unix(), 10)),
			forge.GitLab: forgetest.Refuse(http.StatusTooManyRequests, "RateLimit-Remaining", "0", "RateLimit-Reset", strconv.FormatInt(reset.Unix(), 10)),
			forge.Gitea:  forgetest.Refuse(http.StatusTooManyRequests, "Retry-After", "1800"), // Only a proxy in front of Gitea has a rate limit.
		}[s.config.Kind])
		s.Drain()
		for _, err := range []error{second(s.client.PullRequests(t.Context())), second(s.client.CreateComment(t.Context(), number, "text"))} {
			if limit, ok := errors.AsType[*forge.RateLimitError](err); !ok || limit.Until.Before(reset.Add(-time.Minute)) {
				t.Errorf("got the error %v, want a rate limit until %v", err, reset)
			}
		}
		equal(t, "requests", 1, len(s.Drain()))
	})
}

// listen returns a webhook's URL, and a function that waits for an event there.
func listen(t *testing.T, s *site, secret string) (url string, await func(forge.Event)) {
	events := make(chan forge.Event, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, err := forge.ParseWebhook(s.config.Kind, []byte("another"), r.Header, body); !errors.Is(err, forge.ErrSignature) {
			t.Errorf("with another secret, got the error %v", err)
		}
		e, err := forge.ParseWebhook(s.config.Kind, []byte(secret+"\n"), r.Header, body)
		if err != nil && len(body) > 0 && t.Context().Err() == nil {
			t.Error(err)
		}
		events <- e
	}))
	t.Cleanup(hook.Close)
	repo := must(s.client.Repository(t.Context()))(t)
	return hook.URL, func(want forge.Event) {
		t.Helper()
		want.Repository = repo
		for timeout := time.After(5 * time.Minute); ; {
			select {
			case got := <-events:
				if got == want {
					return
				}
				t.Logf("passing over %+v", got)
			case <-timeout:
				t.Fatalf("%+v was not delivered", want)
			}
		}
	}
}

func testWebhooks(t *testing.T, s *site) {
	url, await := listen(t, s, "secret")
	s.Webhook(url, "secret")
	number, _ := s.open(true, mainFile)
	await(forge.Event{Type: forge.EventPullRequest, Number: number})
	s.Comment(number, forgetest.Writer, "!replan")
	await(forge.Event{Type: forge.EventComment, Number: number})
	s.PushBranch("main")
	await(forge.Event{Type: forge.EventPush, Branch: "main"})
}
