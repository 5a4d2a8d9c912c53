// Demo runs the provider on a local control plane.
//
//	demo tour [provider flags]   takes examples/demo from creation to destruction
//	demo dev [provider flags]    runs until interrupted, for your own manifests
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "\ndemo:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || (args[0] != "tour" && args[0] != "dev") {
		return errors.New("usage: demo tour|dev [provider flags]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	s, err := newStage(os.Stdout)
	if err != nil {
		return err
	}
	play := tour
	if args[0] == "dev" {
		play = dev
	}
	if err = play(ctx, s, args[1:]); err != nil {
		s.dumpLog(os.Stderr)
	}
	return errors.Join(err, s.close())
}
