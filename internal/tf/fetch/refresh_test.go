package fetch

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/provideriac/provider-iac/internal/model/address"
)

func TestRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var probes atomic.Int64
		w := NewWatcher(time.Hour, t.TempDir())
		w.probe = func(context.Context, task) (outcome, error) {
			probes.Add(1)
			time.Sleep(time.Second)
			return seen("revision"), nil
		}
		startWatcher(t, w)
		pushed := mustParse(t, "https://h.test/pushed.git")
		w.Watch("a", pushed, Access{}, func() {})
		w.Watch("b", mustParse(t, "https://h.test/other.git"), Access{}, func() {})
		pass(time.Minute)
		same(t, 2, probes.Swap(0))

		// A probe under way may have missed a push, so any number of them make one more.
		for range 5 {
			w.Refresh(func(a address.Address) bool { return a == pushed })
			pass(time.Millisecond)
		}
		pass(time.Minute)
		same(t, 2, probes.Load())
	})
}
