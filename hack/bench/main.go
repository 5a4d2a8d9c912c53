// Bench measures this provider beside the plain engine CLI and, if it is given one, a
// provider-terraform binary. It prints Markdown, and its progress goes to standard error.
//
//	bench [flags] [-- provider flags]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("it reads /proc, so it runs only on Linux")
	}
	ctrllog.SetLogger(logr.Discard()) // Otherwise it prints a stack after 30 s.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	s := &stage{options: o}
	r := &results{samples: map[work][]sample{}, profiles: map[work]sample{}}
	if err = s.start(ctx); err == nil {
		err = measure(ctx, s, r)
		// What was measured before a failure is still worth having.
		r.print(os.Stdout)
		err = errors.Join(err, r.writeProfiles(o.profile))
	}
	return errors.Join(err, s.close())
}

// measure gives each contender the machine in turn.
func measure(ctx context.Context, s *stage, r *results) (err error) {
	if r.setting, err = describe(ctx, s); err != nil {
		return err
	}
	if len(s.modules()) > 0 {
		if err := compareAll(ctx, s, r); err != nil {
			return err
		}
	}
	if !slices.Contains(s.only, caseScale) {
		return nil
	}
	// A new process, so that its memory holds nothing from the other cases.
	return s.withOurs(ctx, func(ctx context.Context, c *controller) error { return scale(ctx, s, c, r) })
}

func progressf(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
