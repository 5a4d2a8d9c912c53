package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/provideriac/provider-iac/internal/forge"
)

const secret = "hunter2"

type server struct {
	*transport

	requests atomic.Int64
}

func serve(t *testing.T, handle http.HandlerFunc) *server {
	s := &server{}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handle(w, r)
	}))
	t.Cleanup(web.Close)
	client, err := NewClient(forge.Config{}, web.URL, Login{Header: "Authorization", Token: func(context.Context) (string, error) { return secret, nil }})
	if err != nil {
		t.Fatal(err)
	}
	s.transport = client.Transport.(*transport)
	return s
}

// ask returns a response's Link header and body.
func (s *server) ask(ctx context.Context, method string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.api.String()+"/old", strings.NewReader("sent"))
	if err != nil {
		return "", err
	}
	resp, err := (&http.Client{Transport: s.transport}).Do(req)
	if err != nil {
		return "", Explain("ask", err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return resp.Header.Get("Link") + string(body), err
}

func TestRateLimits(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	theirs := start.Add(-3 * time.Hour) // The server's clock is behind.
	reset := strconv.FormatInt(theirs.Add(10*time.Minute).Unix(), 10)
	for name, c := range map[string]struct {
		status  int
		header  map[string]string
		message string
		want    time.Duration
	}{
		"GitHub's primary":        {403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, "", 10 * time.Minute},
		"a secondary with time":   {403, map[string]string{"Retry-After": "90", "X-RateLimit-Remaining": "9", "X-RateLimit-Reset": reset}, "", 90 * time.Second},
		"a secondary with none":   {403, map[string]string{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": reset}, "You have exceeded a secondary rate limit.", time.Minute},
		"GitLab's":                {429, map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": reset}, "", 10 * time.Minute},
		"a date":                  {429, map[string]string{"Retry-After": theirs.Add(2 * time.Minute).Format(http.TimeFormat)}, "", 2 * time.Minute},
		"a wait that is too long": {429, map[string]string{"Retry-After": "99999999"}, "", time.Hour},
		"a wait that is over":     {429, map[string]string{"Retry-After": "-5"}, "", time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", theirs.Format(http.TimeFormat))
				for name, value := range c.header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.status)
				fmt.Fprintf(w, `{"message":%q}`, c.message)
			})
			for _, step := range []struct {
				at, until time.Duration
				requests  int64
			}{{0, c.want, 1}, {c.want - 1, c.want, 1}, {c.want, 2 * c.want, 2}} {
				s.now = func() time.Time { return start.Add(step.at) }
				_, err := s.ask(t.Context(), http.MethodGet)
				if limit, ok := errors.AsType[*forge.RateLimitError](err); !ok || limit.Until.Sub(start) != step.until || s.requests.Load() != step.requests {
					t.Fatalf("got %v after %d requests, want %+v", err, s.requests.Load(), step)
				}
			}
		})
	}
}

func TestFailures(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/old")
			w.WriteHeader(code)
			fmt.Fprintf(w, `{"message":"about %s"}`, secret)
		}
	}
	cutShort := func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }
	for name, c := range map[string]struct {
		method   string
		handle   http.HandlerFunc
		want     error
		requests int64
	}{
		"a bad token":                     {"GET", status(401), forge.ErrCredentials, 1},
		"a missing right":                 {"GET", status(403), forge.ErrForbidden, 1},
		"a read is tried twice":           {"GET", status(502), forge.ErrUnavailable, 2},
		"a write is tried once":           {"POST", status(502), forge.ErrUnavailable, 1},
		"a read that is cut short":        {"GET", cutShort, forge.ErrUnavailable, 2},
		"a write that is cut short":       {"POST", cutShort, forge.ErrUnavailable, 1},
		"a write that may have been done": {"POST", status(303), ErrNotAPI, 1},
		"redirects in a circle":           {"GET", status(301), ErrNotAPI, maxRedirects + 1},
		"not modified, unasked":           {"GET", status(304), ErrNotAPI, 1},
		"an answer that is too large": {"GET", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(make([]byte, maxReply+1))
		}, forge.ErrTooMany, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.handle)
			if _, err := s.ask(t.Context(), c.method); !errors.Is(err, c.want) || strings.Contains(err.Error(), secret) || s.requests.Load() != c.requests {
				t.Errorf("got %v after %d requests, want %v after %d", err, s.requests.Load(), c.want, c.requests)
			}
		})
	}
}

func TestAServerThatNeverAnswers(t *testing.T) {
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.timeout = 20 * time.Millisecond
	if _, err := s.ask(t.Context(), http.MethodGet); !errors.Is(err, forge.ErrUnavailable) {
		t.Errorf("got the error %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.ask(ctx, http.MethodGet); !errors.Is(err, context.Canceled) || errors.Is(err, forge.ErrUnavailable) {
		t.Errorf("when cancelled, got the error %v", err)
	}
}

func TestAWriteFollowsARename(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusMovedPermanently)
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = io.Copy(w, strings.NewReader(fmt.Sprint(r.Method, " ", string(body), " ", r.Header.Get("Authorization"))))
	})
	if got, err := s.ask(t.Context(), http.MethodPost); got != "POST sent "+secret || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestNotModifiedBringsNewLinks(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") != `"1"` {
			fmt.Fprint(w, "items")
			return
		}
		w.Header().Set("Link", "next,")
		w.WriteHeader(http.StatusNotModified)
	})
	for _, want := range []string{"items", "next,items"} {
		if got, err := s.ask(t.Context(), http.MethodGet); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c cache
		for range 8 {
			key := rapid.StringMatching("[a-f]").Draw(t, "key")
			// A header takes up room without being copied.
			r := reply{header: http.Header{"X": {filler[:rapid.IntRange(0, 9).Draw(t, "MiB")<<20]}}}
			c.put(key, r)
			total := 0
			for key, r := range c.replies {
				total += entrySize(key, r)
			}
			if _, kept := c.get(key); total != c.size || total > maxCache || kept != (entrySize(key, r) <= maxCache/2) {
				t.Fatalf("it holds %d bytes, counts %d, and kept the last: %t", total, c.size, kept)
			}
		}
	})
}

var filler = strings.Repeat("x", 9<<20)

func TestAListOfEmptyPagesEnds(t *testing.T) {
	_, err := All(10, func(n *int64) int64 { return *n }, func(int) ([]*int64, bool, error) { return []*int64{nil}, true, nil })
	if !errors.Is(err, forge.ErrTooMany) {
		t.Errorf("got the error %v", err)
	}
}
