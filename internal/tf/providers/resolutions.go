package providers

import (
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-version"
)

// resolutionTTL is how long a constraint keeps resolving to the same version before the engine is
// asked again.
const resolutionTTL = 10 * time.Minute

type resolutionKey struct {
	mirror               mirror
	address, constraints string
}

type resolution struct {
	version *version.Version
	expires time.Time
}

// resolutions caches the version that each constraint resolved to. The caller still has to check that
// the version is on disk.
type resolutions struct {
	mu      sync.Mutex
	entries map[resolutionKey]resolution
}

func (r *resolutions) get(q resolutionKey, now time.Time) *version.Version {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.entries[q]; now.Before(a.expires) {
		return a.version
	}
	return nil
}

func (r *resolutions) put(q resolutionKey, v *version.Version, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[resolutionKey]resolution{}
	}
	maps.DeleteFunc(r.entries, func(_ resolutionKey, a resolution) bool { return !now.Before(a.expires) })
	r.entries[q] = resolution{version: v, expires: now.Add(resolutionTTL)}
}
