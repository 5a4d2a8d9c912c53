// Package credentials fetches a config's values from Vault and AWS KMS, for the length of one run.
package credentials

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-logr/logr"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// fetchTimeout is for all the values of a run.
	fetchTimeout = 2 * time.Minute

	// maxName bounds each part of a config that a message quotes.
	maxName    = 200
	maxWarning = 2 << 10
)

// An Executor fetches a config's managed values for each run, and hands the run on.
type Executor struct {
	Next run.Executor

	// Token mints a short-lived token of a ServiceAccount.
	Token func(ctx context.Context, sa run.ServiceAccount, audience string) (string, error)

	Log logr.Logger
}

// Execute implements run.Executor. The caller's inputs never get the values.
func (e Executor) Execute(ctx context.Context, req run.Request, emit func(run.Event) error) (result run.Result, err error) {
	c := &req.Inputs.Config
	if req.Resume || !slices.ContainsFunc(c.Env, func(v run.Value) bool { return v.From != nil }) &&
		!slices.ContainsFunc(c.Credentials, func(f run.File) bool { return f.From != nil }) {
		return e.Next.Execute(ctx, req, emit)
	}

	f := &fetcher{config: c, token: e.Token, leases: &leases{}}
	defer func() {
		if errors.Is(err, run.ErrDetached) {
			f.leases.held = nil // The run still needs them, so they are left to expire.
		}
		warnings := strings.Join(f.leases.end(), " ")
		if warnings != "" {
			warnings = run.Truncate(warnings, maxWarning)
			e.Log.Info("Trouble with a lease in Vault", "config", c.ID(), "externalName", req.Inputs.Name, "warning", warnings)
			result.Warning = strings.TrimSpace(result.Warning + " " + warnings)
		}
	}()
	if err := f.fill(ctx); err != nil {
		if ctx.Err() != nil {
			return run.Result{}, fmt.Errorf("cannot fetch the values of %s: %w", c.ID(), ctx.Err())
		}
		return run.Result{}, within(c.ID(), err)
	}
	return e.Next.Execute(ctx, req, emit)
}

type minter = func(ctx context.Context, sa run.ServiceAccount, audience string) (string, error)

// A fetcher serves one run. It logs in to a manager when a value first needs it.
type fetcher struct {
	config *run.Config
	token  minter
	leases *leases

	vault *vault
	kms   *decrypter
}

// fill gives the config slices of its own, with the values in them.
func (f *fetcher) fill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	c := f.config
	c.Env, c.Credentials = slices.Clone(c.Env), slices.Clone(c.Credentials)
	for i, v := range c.Env {
		if v.From == nil {
			continue
		}
		value, err := f.fetch(ctx, v.From)
		if err == nil {
			err = checkEnv(value)
		}
		if err != nil {
			return within("env "+short(v.Name), err)
		}
		c.Env[i].Value, c.Env[i].Secret = string(value), true
	}
	for i, file := range c.Credentials {
		if file.From == nil {
			continue
		}
		var err error
		if c.Credentials[i].Data, err = f.fetch(ctx, file.From); err != nil {
			return within("credentials "+short(file.Name), err)
		}
	}
	return nil
}

func (f *fetcher) fetch(ctx context.Context, from *run.ManagedSecret) (value []byte, err error) {
	switch {
	case ctx.Err() != nil:
		return nil, errors.New("the secret managers did not answer in time; check that they are up")
	case from.Vault != nil && f.config.Vault != nil:
		if f.vault == nil {
			if f.vault, err = openVault(ctx, *f.config.Vault, f.token, f.leases); err != nil {
				return nil, err
			}
		}
		return f.vault.value(ctx, *from.Vault)
	case from.KMS != nil && f.config.KMS != nil:
		if f.kms == nil {
			if f.kms, err = openKMS(ctx, *f.config.KMS, f.config.Shared, f.token); err != nil {
				return nil, err
			}
		}
		return f.kms.decrypt(ctx, *from.KMS)
	}
	return nil, run.Blockedf(reason.SecretManagerRefused, "the config does not say where its secret manager is. Set spec.vault or spec.awsKMS.")
}

func checkEnv(value []byte) error {
	switch {
	case len(value) > run.MaxEnvValue:
		return run.Blockedf(reason.SecretManagerRefused, "the value is over %d KiB. Use a credentials file.", run.MaxEnvValue>>10)
	case !utf8.Valid(value) || bytes.ContainsRune(value, 0):
		return run.Blockedf(reason.SecretManagerRefused, "the value is not text. Use a credentials file.")
	}
	return nil
}

// within says where an error arose, and keeps its class.
func within(where string, err error) error {
	return run.Rewordf(err, "%s: %s", where, err)
}

func short(name string) string { return run.Truncate(name, maxName) }
