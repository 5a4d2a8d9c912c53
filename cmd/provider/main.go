// Command provider keeps OpenTofu and Terraform modules applied.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/go-logr/logr"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/provideriac/provider-iac/internal/app"
	"github.com/provideriac/provider-iac/internal/exec/job"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == job.Command {
		work(os.Args[2:])
		return
	}
	var options app.Options
	cli := kong.Parse(&options,
		kong.Name("provider"),
		kong.Description("Keeps OpenTofu and Terraform modules applied. Runs in a cluster, or with KUBECONFIG."),
		kong.Vars{"workDir": app.DefaultWorkDir(), "runs": strconv.Itoa(2 * runtime.GOMAXPROCS(0))},
	)
	cli.FatalIfErrorf(run(options))
}

// work is the process of a run's Job.
func work(args []string) {
	var options job.WorkOptions
	cli := kong.Must(&options, kong.Name("provider "+job.Command), kong.Description("Carries out one run. Only the provider starts it, in a Job."))
	_, err := cli.Parse(args)
	cli.FatalIfErrorf(err)
	ctx, stop := terminated()
	defer stop()
	cli.FatalIfErrorf(job.Work(ctx, options, logger(app.Options{})))
}

// terminated ignores a second signal too: leaving early could lose a state.
func terminated() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
}

func logger(o app.Options) logr.Logger {
	readableTime := func(c *zapcore.EncoderConfig) { c.EncodeTime = zapcore.ISO8601TimeEncoder }
	encoder, level := zap.JSONEncoder(readableTime), zapcore.InfoLevel
	if o.LogEncoding == "console" {
		encoder = zap.ConsoleEncoder(readableTime)
	}
	if o.Debug {
		level = zapcore.DebugLevel
	}
	return zap.New(encoder, zap.Level(level), zap.StacktraceLevel(zapcore.PanicLevel))
}

func run(o app.Options) error {
	log := logger(o)
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find a cluster; set KUBECONFIG: %w", err)
	}
	// The API server warns about the names of Crossplane's finalizers on every write.
	config.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})

	ctx, stop := terminated()
	defer stop()
	return app.Run(ctx, o, config, log)
}
