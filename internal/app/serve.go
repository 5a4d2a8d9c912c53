package app

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// health is what the readiness probe knows.
type health struct {
	// started means that the caches have been filled once. synced means that they are being kept
	// up to date now.
	started, synced atomic.Bool
}

// serve answers probes, scrapes and webhooks. The controller manager does not serve them, because it
// stops during an outage of the API server, and a pod that has a state to commit must still look alive.
func (p *provider) serve(ctx context.Context) (stop func(), err error) {
	probes := http.NewServeMux()
	probes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	probes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !p.health.synced.Load() {
			http.Error(w, "not in touch with the API server, or shutting down", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	scrapes := http.NewServeMux()
	scrapes.Handle("GET /metrics", promhttp.HandlerFor(ctrlmetrics.Registry, promhttp.HandlerOpts{}))

	var servers []*http.Server
	stop = func() {
		for _, s := range servers {
			_ = s.Close()
		}
	}
	for _, s := range []struct {
		flag, address string
		handler       http.Handler
	}{
		{"--health-probe-bind-address", p.HealthProbeBindAddress, probes},
		{"--metrics-bind-address", p.MetricsBindAddress, scrapes},
		{"--webhook-bind-address", p.WebhookBindAddress, p.webhooks.Handler()},
	} {
		if s.address == "0" || s.address == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address)
		if err != nil {
			stop()
			return nil, fmt.Errorf("cannot listen on %s: %w", s.flag, err)
		}
		server := &http.Server{Handler: s.handler, ReadTimeout: 10 * time.Second}
		servers = append(servers, server)
		go server.Serve(listener) //nolint:errcheck // It ends only when closed.
	}
	return stop, nil
}
