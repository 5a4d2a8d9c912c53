// Command provider keeps OpenTofu and Terraform modules applied.
package main

import (
	"context"
	"fmt"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/provideriac/provider-iac/internal/provider"
)

func main() {
	var options provider.Options
	cli := kong.Parse(&options,
		kong.Name("provider"),
		kong.Description("Keeps OpenTofu and Terraform modules applied. Runs in a cluster, or with KUBECONFIG."),
		kong.Vars{"workDir": provider.DefaultWorkDir(), "runs": strconv.Itoa(2 * runtime.GOMAXPROCS(0))},
	)
	cli.FatalIfErrorf(run(options))
}

func run(o provider.Options) error {
	readableTime := func(c *zapcore.EncoderConfig) { c.EncodeTime = zapcore.ISO8601TimeEncoder }
	encoder, level := zap.JSONEncoder(readableTime), zapcore.InfoLevel
	if o.LogEncoding == "console" {
		encoder = zap.ConsoleEncoder(readableTime)
	}
	if o.Debug {
		level = zapcore.DebugLevel
	}
	log := zap.New(encoder, zap.Level(level), zap.StacktraceLevel(zapcore.PanicLevel))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find a cluster; set KUBECONFIG: %w", err)
	}
	// The API server warns about the names of Crossplane's finalizers on every write.
	config.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})

	// A second signal is ignored too: leaving early could lose a state.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return provider.Run(ctx, o, config, log)
}
