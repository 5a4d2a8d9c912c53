package main

import (
	"context"
	"fmt"
)

// The contenders.
const (
	nameOurs = "provider-iac"
	nameCLI  = "cli"
	namePeer = "provider-terraform"
)

// What they are measured at.
const (
	verbCheck  = "check"
	verbCreate = "create"
)

// A contender keeps modules applied.
type contender interface {
	// create applies a module under a new name.
	create(ctx context.Context, m module, name string, profile bool) (sample, error)

	// watch turns the routine checks of what was created on or off.
	watch(ctx context.Context, name string, on bool) error

	// check measures the next of those checks.
	check(ctx context.Context, name string, profile bool) (sample, error)
}

// A work is one row of the comparison.
type work struct {
	module, verb, contender string
}

func compareAll(ctx context.Context, s *stage, r *results) error {
	compare := func(ctx context.Context, name string, c contender) error {
		for _, m := range s.modules() {
			if err := r.compare(ctx, s.options, name, c, m); err != nil {
				return fmt.Errorf("%s, %s: %w", name, m.name, err)
			}
		}
		return nil
	}
	if err := s.withOurs(ctx, func(ctx context.Context, c *controller) error { return compare(ctx, nameOurs, c) }); err != nil {
		return err
	}
	dir, env, err := s.home(nameCLI)
	if err != nil {
		return err
	}
	if err := compare(ctx, nameCLI, cli{program: programs[s.engine], dir: dir, env: env}); err != nil || s.peer == "" {
		return err
	}
	return s.withPeer(ctx, func(ctx context.Context, c *controller) error { return compare(ctx, namePeer, c) })
}

// compare measures one contender's creates of a module, and then its checks of the last one.
func (r *results) compare(ctx context.Context, o options, who string, c contender, m module) error {
	var name string
	made := 0
	create := func(profile bool) (sample, error) {
		made++
		name = fmt.Sprintf("%s-%s-%d", who, m.name, made)
		return c.create(ctx, m, name, profile)
	}
	if err := r.rounds(work{m.name, verbCreate, who}, o.warmUp, o.creates, o.profile != "", create); err != nil {
		return err
	}

	if err := c.watch(ctx, name, true); err != nil {
		return err
	}
	// The first check never counts, since it may have begun already.
	check := func(profile bool) (sample, error) { return c.check(ctx, name, profile) }
	if err := r.rounds(work{m.name, verbCheck, who}, true, o.checks, o.profile != "", check); err != nil {
		return err
	}
	return c.watch(ctx, name, false)
}

// rounds keeps n samples. A profile has a round of its own, because its sampling slows the work.
func (r *results) rounds(w work, warmUp bool, n int, profile bool, take func(profile bool) (sample, error)) error {
	round := func(label string, profile bool) (sample, error) {
		s, err := take(profile)
		if err != nil {
			return s, fmt.Errorf("%s: %w", w.verb, err)
		}
		progressf("%s, %s %s, %s: %.2f s, %.2f s of CPU, %.0f MiB", w.contender, w.module, w.verb, label, s.wall, s.cpu, s.memory)
		return s, nil
	}
	if warmUp {
		if _, err := round("warm-up", false); err != nil {
			return err
		}
	}
	for i := range n {
		s, err := round(fmt.Sprintf("%d of %d", i+1, n), false)
		if err != nil {
			return err
		}
		r.samples[w] = append(r.samples[w], s)
	}
	if !profile {
		return nil
	}
	s, err := round("profile", true)
	if err == nil {
		r.profiles[w] = s
	}
	return err
}
