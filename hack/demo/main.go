// Demo runs the provider on a local control plane.
//
//	demo tour [provider flags]            takes examples/demo from creation to destruction
//	demo dev [provider flags]             runs until interrupted, for your own manifests
//	demo debug PORT [provider flags]      is dev, with the provider under Delve on that port of 127.0.0.1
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
	var delve string
	scenario := dev
	switch {
	case len(args) > 0 && args[0] == "tour":
		scenario, args = tour, args[1:]
	case len(args) > 0 && args[0] == "dev":
		args = args[1:]
	case len(args) > 1 && args[0] == "debug":
		delve, args = "127.0.0.1:"+args[1], args[2:]
	default:
		return errors.New("usage: demo tour|dev|debug PORT [provider flags]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	s, err := newSession(os.Stdout, delve)
	if err != nil {
		return err
	}
	if err = scenario(ctx, s, args); err != nil {
		s.dumpLog(os.Stderr)
	}
	return errors.Join(err, s.close())
}
