package planner

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/model/address"
)

// maxDeliveries is how many webhook requests are read at once.
const maxDeliveries = 16

// Webhooks receives webhook deliveries and passes them to the controller, while this process is the
// leader. The zero value is ready to be put into Options.
type Webhooks struct {
	leader  atomic.Pointer[reconciler]
	reading atomic.Int32
}

// Handler serves POST /hooks/NAMESPACE/NAME. The server must set a read timeout.
func (h *Webhooks) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /hooks/{namespace}/{name}", h.deliver)
	return mux
}

// deliver answers an unknown planner as it does a wrong signature, so that callers cannot discover
// planners. It never calls the API server or the forge.
func (h *Webhooks) deliver(w http.ResponseWriter, req *http.Request) {
	defer h.reading.Add(-1)
	r := h.leader.Load()
	if h.reading.Add(1) > maxDeliveries || r == nil {
		http.Error(w, "this provider is busy, or is not the leader", http.StatusServiceUnavailable)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, forge.MaxDelivery))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, forge.ErrTooLarge.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	if err == nil {
		err = r.receive(client.ObjectKey{Namespace: req.PathValue("namespace"), Name: req.PathValue("name")}, req.Header, body)
	}
	switch {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case errors.Is(err, forge.ErrSignature):
		http.Error(w, forge.ErrSignature.Error(), http.StatusUnauthorized)
	default:
		http.Error(w, forge.ErrPayload.Error(), http.StatusBadRequest)
	}
}

// receive treats a delivery only as a hint to poll, because a delivery can be replayed.
func (r *reconciler) receive(key client.ObjectKey, header http.Header, body []byte) error {
	s := r.stateOf(key)
	if s == nil {
		return forge.ErrSignature
	}
	conn := s.connection()
	if conn == nil {
		return forge.ErrSignature
	}
	event, err := forge.ParseWebhook(conn.config.Kind, conn.config.Secret[forge.KeyWebhookSecret], header, body)
	// An organisation's webhook also sends the events of its other repositories.
	if err != nil || !event.Repository.Is(conn.repository.WebURL) {
		return err
	}
	switch event.Type {
	case forge.EventPullRequest, forge.EventComment:
		s.markDirty(event.Number)
	case forge.EventPush:
		addresses := conn.addresses()
		r.Sources.Refresh(func(a address.Address) bool {
			if !follows(a, event.Branch, conn.repository) {
				return false
			}
			_, ours := findRepository(addresses, a)
			return ours
		})
	case forge.EventOther:
	}
	return nil
}
