package job

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/install"
	"github.com/provideriac/provider-iac/internal/tf/providers"
)

// Serve answers pods until the function that it returns is called.
func (e *Executor) Serve(listener net.Listener) (stop func()) {
	server := &http.Server{
		Handler: e.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // A port scan's failed handshakes.
		HTTP2:    &http.HTTP2Config{SendPingTimeout: ordersWait},
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			k, err := e.loadedKeys(hello.Context())
			if err != nil {
				return nil, err
			}
			return &k.certificate, nil
		}},
	}
	go server.ServeTLS(listener, "", "") //nolint:errcheck // It ends only when closed.
	return func() { _ = server.Close() }
}

func (e *Executor) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(path string, serve handler) {
		mux.Handle("POST "+path, http.MaxBytesHandler(e.authorised(serve), maxQuestion))
	}
	handleLarge := func(path string, serve handler) {
		mux.Handle("POST "+path, http.MaxBytesHandler(e.authorised(singly(serve)), maxBody))
	}
	handle(pathAssignment, call(func(r *http.Request, s *session, _ nothing) (*assignment, error) {
		return s.claim(r.Header.Get(headerProcess))
	}))
	handle(pathBlob, call(e.serveBlob))
	handle(pathEngine, call(serveEngine))
	handle(pathProviders, call(serveProviders))
	handle(pathFiles, serveFiles)
	handleLarge(pathEvent, call(func(_ *http.Request, s *session, n numbered) (nothing, error) { return nothing{}, s.event(n) }))
	handle(pathOrders, call(func(r *http.Request, s *session, _ nothing) (orders, error) { return s.orders(r.Context()) }))
	handleLarge(pathOutcome, call(func(r *http.Request, s *session, o outcome) (nothing, error) {
		return nothing{}, s.finish(r.Context(), o)
	}))
	return mux
}

type handler func(http.ResponseWriter, *http.Request, *session)

func (e *Executor) authorised(serve handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		job, ok := e.keys.Load().holder(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		switch s := e.session(job); {
		case !ok:
			w.WriteHeader(http.StatusUnauthorized)
		case s == nil:
			// Another replica may hold it, or this one may have yet to resume it.
			w.WriteHeader(http.StatusServiceUnavailable)
		case s.over:
			w.WriteHeader(http.StatusGone)
		default:
			s.heard.Store(time.Now().UnixNano())
			serve(w, r, s)
		}
	}
}

// singly keeps a pod from filling the provider's memory with many large calls at once.
func singly(serve handler) handler {
	return func(w http.ResponseWriter, r *http.Request, s *session) {
		select {
		case s.large <- struct{}{}:
			defer func() { <-s.large }()
			serve(w, r, s)
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

// call makes a handler of a function on plain data.
func call[In, Out any](do func(*http.Request, *session, In) (Out, error)) handler {
	return func(w http.ResponseWriter, r *http.Request, s *session) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			} else {
				w.WriteHeader(http.StatusBadRequest)
			}
			return
		}
		switch out, err := do(r, s, in); {
		case errors.Is(err, errAway):
			w.WriteHeader(http.StatusServiceUnavailable)
		case errors.Is(err, errOver):
			w.WriteHeader(http.StatusGone)
		default:
			_ = json.NewEncoder(w).Encode(reply[Out]{Value: out, Error: wireError(err)}) // The pod asks again.
		}
	}
}

// assigned refuses the calls of a starting run, if this one was resumed or has ended.
func (s *session) assigned() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.assignment == nil || s.closed {
		return errOver
	}
	return nil
}

// serveBlob serves only those that the request names.
func (e *Executor) serveBlob(r *http.Request, s *session, id string) (*blob.Blob, error) {
	if err := s.assigned(); err != nil {
		return nil, err
	}
	given := blobsOf(&s.req)
	i := slices.IndexFunc(given, func(b *blob.Blob) bool { return b.ID == id })
	if i < 0 || id == "" {
		return nil, errNonsense
	}
	b, err := e.Blobs.Load(r.Context(), given[i])
	if errors.Is(err, blob.ErrMissing) {
		return nil, &run.Error{Class: classMissing, Message: err.Error()}
	}
	return b, err
}

// classMissing carries blob.ErrMissing over the link.
const classMissing run.Class = "Missing"

// supplied runs an install that ends with the call or with the run, whichever ends first.
func supplied[T any](r *http.Request, s *session, install func(context.Context) (T, error)) (T, error) {
	if err := s.assigned(); err != nil {
		return *new(T), err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	s.supplying.Lock()
	defer s.supplying.Unlock()
	return install(ctx)
}

func serveEngine(r *http.Request, s *session, _ nothing) (install.Binary, error) {
	return supplied(r, s, func(ctx context.Context) (install.Binary, error) {
		binary, err := s.supply.Engine(ctx)
		if err == nil {
			s.offered[binary.Path] = true
		}
		return binary, err
	})
}

func serveProviders(r *http.Request, s *session, req providers.Request) (providers.Result, error) {
	return supplied(r, s, func(ctx context.Context) (providers.Result, error) {
		if len(s.offered) == 0 {
			return providers.Result{}, errNonsense // It takes the engine to install them.
		}
		installed, err := s.supply.Providers(ctx, req)
		for _, p := range installed.Packages {
			s.offered[p.Dir] = true
		}
		return installed, err
	})
}

// serveFiles sends an engine or a provider that this run has been offered.
func serveFiles(w http.ResponseWriter, r *http.Request, s *session) {
	var path string
	_ = json.NewDecoder(r.Body).Decode(&path) // Nothing is offered under no name.
	s.supplying.Lock()
	offered := s.offered[path]
	s.supplying.Unlock()
	if !offered {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	if sendFiles(w, path) != nil {
		panic(http.ErrAbortHandler) // Or the pod might take a part for the whole.
	}
}
