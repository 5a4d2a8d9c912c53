package credentials

import (
	"errors"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/run"
)

func (w *world) testDetaching(t *testing.T) {
	w.vault.MountAWS(t, "detached", w.moto, "10m")
	const path = "detached/creds/deploy"
	config := vaultConfig(w.newToken(t, `{"policies":["read","revoke"]}`), fromVault("ID", path, "access_key"))
	for _, end := range []error{run.ErrDetached, nil} {
		result, err := w.execute(t.Context(), config, func(run.Request) (run.Result, error) { return run.Result{}, end })
		equal(t, "the run's own error", errors.Is(err, end), true)
		equal(t, "the warning", result.Warning, "")
		// The second run revokes its own, so it could have been done.
		equal(t, "leases after the run", w.vault.Leases(t, path), 1)
	}
}

// Its pod has the values. With no manager named, a fetch would be Blocked.
func TestAResumedRunFetchesNothing(t *testing.T) {
	req := run.Request{Resume: true, Inputs: run.Inputs{Config: run.Config{Env: []run.Value{fromVault("V", "kv/team", "")}}}}
	var got run.Request
	_, err := Executor{Next: nextFunc(func(r run.Request) (run.Result, error) {
		got = r
		return run.Result{}, nil
	})}.Execute(t.Context(), req, nil)
	must(t, err)
	equal(t, "the request", got, req)
}
