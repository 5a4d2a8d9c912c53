// Command package builds the runtime image and the Crossplane package with no Docker, and can push them.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"

	"github.com/alecthomas/kong"

	"github.com/provideriac/provider-iac/hack/package/image"
)

type options struct {
	Arch     []string `help:"Architectures to build: amd64, arm64." enum:"amd64,arm64" default:"${arch}"`
	Registry string   `help:"The image is REGISTRY/provider-iac, and the package REGISTRY/xpkg/provider-iac. The default is the chart's."`
	Version  string   `help:"The tag of both. The default is the chart's appVersion."`
	Out      string   `help:"Folder for the tarballs." default:"bin/package"`
	Debug    bool     `help:"Build the debug image, with Delve and an unoptimised provider. Its tag ends in -debug."`
	Push     bool     `help:"Also push both, with the logins of Docker's config.json."`
}

func main() {
	var o options
	cli := kong.Parse(&o, kong.Name("package"), kong.Vars{"arch": runtime.GOARCH},
		kong.Description("Builds the runtime image and the Crossplane package."))
	cli.FatalIfErrorf(run(o))
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	names, err := image.NewNames(o.Registry, o.Version)
	if err != nil {
		return err
	}
	if o.Debug {
		names = names.ForDebug()
	}
	var all []*image.Images
	for _, arch := range o.Arch {
		images, err := image.Build(ctx, image.Options{Names: names, Arch: arch, Dir: o.Out, Debug: o.Debug})
		if err != nil {
			return err
		}
		runtimeFile, packageFile, err := images.Save()
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stdout, "%s holds %s\n%s holds %s\n", runtimeFile, names.Runtime, packageFile, names.Package)
		all = append(all, images)
	}
	if !o.Push {
		return nil
	}
	pushed, err := image.Push(ctx, names, all...)
	for _, reference := range pushed {
		fmt.Fprintln(os.Stdout, "Pushed", reference)
	}
	return err
}
