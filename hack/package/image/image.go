// Package image assembles the provider's runtime image and its Crossplane package. It needs Go and
// a conda client, but neither Docker nor a base image.
package image

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/provideriac/provider-iac/test/tools"
)

// Entrypoint is the provider's path in the image.
const Entrypoint = "/usr/local/bin/provider"

// debugScript is the command of the chart's debug pod. The debug image keeps the usual entry point,
// because the pods of Jobs run the same image and must not start Delve.
//
//go:embed debug-provider.sh
var debugScript []byte

// Options say what to build.
type Options struct {
	Names Names
	// Arch is amd64 or arm64. The default is this machine's.
	Arch string
	// Dir gets the provider, its layer, and what Save writes. The images read from it, so keep it while they are in use.
	Dir string
	// Debug adds Delve, and builds the provider for a debugger. Give it [Names.ForDebug].
	Debug bool
}

// variant tells apart the files of the builds that share a folder.
func (o Options) variant() string {
	if o.Debug {
		return o.Arch + debugSuffix
	}
	return o.Arch
}

// Images are the runtime image and the package for one architecture.
type Images struct {
	Runtime v1.Image
	// Package is Runtime and one more layer, so Crossplane both reads and runs it.
	Package v1.Image

	opts Options
}

// Build builds the images from the checkout that holds the working directory. The layer of
// system programs is kept in .tools/image.
func Build(ctx context.Context, o Options) (*Images, error) {
	o.Arch = cmp.Or(o.Arch, runtime.GOARCH)
	root, err := tools.ModuleRoot()
	if err != nil {
		return nil, err
	}
	scratch, err := filepath.Abs(filepath.Join(o.Dir, "linux_"+o.variant()))
	if err != nil {
		return nil, err
	}
	layers, err := condaLayers(ctx, root, o.Arch, o.Debug)
	if err != nil {
		return nil, err
	}
	provider, err := providerLayer(ctx, root, scratch, o)
	if err != nil {
		return nil, err
	}
	images := &Images{opts: o}
	if images.Runtime, err = runtimeImage(o, append(layers, provider)...); err != nil {
		return nil, err
	}
	if images.Package, err = packageImage(images.Runtime, root, scratch); err != nil {
		return nil, fmt.Errorf("cannot build the package: %w", err)
	}
	return images, nil
}

// Prepare does the part of Build that needs the network, for a test that is about to leave it.
func Prepare(ctx context.Context) error {
	root, err := tools.ModuleRoot()
	if err == nil {
		_, err = condaLayers(ctx, root, runtime.GOARCH, true)
	}
	return err
}

// condaLayers returns the layers below the provider's layer.
func condaLayers(ctx context.Context, root, arch string, debug bool) ([]v1.Layer, error) {
	system, err := systemLayer(ctx, root, arch)
	if err != nil {
		return nil, fmt.Errorf("cannot build the system layer for %s: %w", arch, err)
	}
	if !debug {
		return []v1.Layer{system}, nil
	}
	delve, err := debugLayer(ctx, root, arch)
	if err != nil {
		return nil, fmt.Errorf("cannot build the layer with Delve for %s: %w", arch, err)
	}
	return []v1.Layer{system, delve}, nil
}

func providerLayer(ctx context.Context, root, scratch string, o Options) (v1.Layer, error) {
	binary := filepath.Join(scratch, "provider")
	// The tests compile with the same flags, so the build cache is shared with them.
	flag, files := "-ldflags=-s -w", tree{}
	if o.Debug {
		flag = tools.DebugBuildFlag
		files["usr/local/bin/debug-provider"] = entry{content: debugScript, mode: 0o755}
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", flag, "-o", binary, "./cmd/provider")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOOS=linux", "GOARCH="+o.Arch, "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot build the provider: %w\n%s", err, out)
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	licence, err := os.ReadFile(filepath.Join(root, "LICENSE"))
	if err != nil {
		return nil, err
	}
	files[Entrypoint[1:]] = entry{content: program, mode: 0o755}
	files["usr/share/licenses/provider-iac/LICENSE"] = entry{content: licence, mode: 0o644}
	return files.layer(filepath.Join(scratch, "provider.tar.gz"))
}

func runtimeImage(o Options, layers ...v1.Layer) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: o.Arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// The user is a number, because the kubelet cannot tell whether a name is root.
			User:       "2000:2000",
			Entrypoint: []string{Entrypoint},
			Env:        []string{"PATH=/usr/local/bin:/usr/bin"},
			WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "provider-iac",
				"org.opencontainers.image.source":   "https://github.com/provideriac/provider-iac",
				"org.opencontainers.image.licenses": "Apache-2.0",
				"org.opencontainers.image.version":  o.Names.Runtime.TagStr(),
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}
