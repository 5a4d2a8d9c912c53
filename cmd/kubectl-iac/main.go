// Command kubectl-iac is the kubectl plugin for provider-iac's Workspaces.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Older kubeconfigs name it.
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/provideriac/provider-iac/internal/cli"
	"github.com/provideriac/provider-iac/internal/cli/session"
)

func main() {
	// These libraries log errors that they also return, and the commands print those errors.
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	// The first signal lets a command clean up. The second signal ends the program at once.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, session.New(os.Stdin, os.Stdout, os.Stderr), os.Args))
}
