package job

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 2 * time.Second
)

// A link is the pod's client of the provider.
type link struct {
	url, token, process string
	client              *http.Client
	log                 logr.Logger
}

func newLink(url, folder string, log logr.Logger) (*link, error) {
	token, tokenErr := os.ReadFile(filepath.Join(folder, fileToken))
	ca, caErr := os.ReadFile(filepath.Join(folder, fileCA))
	if err := errors.Join(tokenErr, caErr); err != nil {
		return nil, fmt.Errorf("cannot read the run's token: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &link{url: strings.TrimSuffix(url, "/"), token: string(token), process: rand.Text(), log: log, client: &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, ServerName: serverName, MinVersion: tls.VersionTLS13},
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Pings detect a provider whose node has gone, since that closes no connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, MaxReadFrameSize: copyBuffer},
	}}}, nil
}

// ask makes a call, and returns the provider's answer.
func ask[Out, In any](ctx context.Context, l *link, path string, in In) (Out, error) {
	var r reply[Out]
	if err := post(ctx, l, path, in, func(body io.Reader) error { return json.NewDecoder(body).Decode(&r) }); err != nil {
		return r.Value, err
	}
	if r.Error != nil {
		return r.Value, r.Error
	}
	return r.Value, nil
}

// post repeats a call until it is answered, or ctx ends.
func post[In any](ctx context.Context, l *link, path string, in In, read func(io.Reader) error) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		again, err := l.try(ctx, path, body, read)
		if !again {
			return err
		}
		if pause == 2*firstPause {
			l.log.Info("Cannot reach the provider; trying until it answers", "cause", err.Error())
		}
		// A new connection may lead to the replica that holds the run.
		l.client.CloseIdleConnections()
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while the provider could not be reached: %w", ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

func (l *link) try(ctx context.Context, path string, body []byte, read func(io.Reader) error) (again bool, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url+path, bytes.NewReader(body)) //nolint:gosec // The URL is the provider's.
	if err != nil {
		return false, err
	}
	req.Header.Set("Authorization", "Bearer "+l.token)
	req.Header.Set(headerProcess, l.process)
	resp, err := l.client.Do(req) //nolint:gosec // The URL is the provider's.
	if err != nil {
		return true, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		err = read(resp.Body)
		_, local := errors.AsType[*fs.PathError](err)
		return err != nil && !local, err
	case http.StatusGone:
		return false, errOver
	case http.StatusRequestEntityTooLarge:
		return false, fmt.Errorf("the provider takes results of up to %d MiB, and other calls of %d MiB", maxBody>>20, maxSmallBody>>20)
	default:
		return resp.StatusCode >= http.StatusInternalServerError, fmt.Errorf("the provider answered %s", resp.Status)
	}
}
