package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/test/tools"
)

// Names are where the chart looks for the image and the package.
type Names struct {
	Runtime, Package name.Tag
}

// NewNames returns the names for the chart's values registry and version. An empty argument
// means the chart's default.
func NewNames(registry, version string) (Names, error) {
	root, err := tools.ModuleRoot()
	if err != nil {
		return Names{}, err
	}
	var chart struct {
		Registry   string `json:"registry"`
		AppVersion string `json:"appVersion"`
	}
	for _, file := range []string{"Chart.yaml", "values.yaml"} {
		content, err := os.ReadFile(filepath.Join(root, "cluster", "charts", "provider-iac", file))
		if err == nil {
			err = yaml.Unmarshal(content, &chart)
		}
		if err != nil {
			return Names{}, fmt.Errorf("cannot read the chart's %s: %w", file, err)
		}
	}
	registry, version = strings.TrimSuffix(cmp.Or(registry, chart.Registry), "/"), cmp.Or(version, chart.AppVersion)

	_, rest, hasScheme := strings.Cut(registry, "://")
	if hasScheme {
		return Names{}, fmt.Errorf("a registry has no scheme: write %s", rest)
	}
	// Validate strictly, so that a registry with no host is not taken for an account on Docker Hub.
	var n Names
	n.Runtime, err = name.NewTag(registry+"/provider-iac:"+version, name.StrictValidation)
	if err == nil {
		n.Package, err = name.NewTag(registry+"/xpkg/provider-iac:"+version, name.StrictValidation)
	}
	if err != nil {
		return Names{}, fmt.Errorf("registry %q and version %q make no image name; write them like registry.example.com/platform and v1.2.3: %w", registry, version, err)
	}
	return n, nil
}

const debugSuffix = "-debug"

// ForDebug returns the names of the debug image. Its tag differs, so that a push cannot replace a release.
func (n Names) ForDebug() Names {
	return Names{Runtime: n.Runtime.Tag(n.Runtime.TagStr() + debugSuffix), Package: n.Package.Tag(n.Package.TagStr() + debugSuffix)}
}

// Save writes provider-iac-ARCH.tar, for `ctr images import` and `docker load`, and
// provider-iac-ARCH.xpkg, for `crossplane xpkg push`. For a debug image, ARCH ends in -debug.
func (i *Images) Save() (runtimeFile, packageFile string, err error) {
	stem := filepath.Join(i.opts.Dir, "provider-iac-"+i.opts.variant())
	runtimeFile, packageFile = stem+".tar", stem+".xpkg"
	return runtimeFile, packageFile, errors.Join(
		tarball.WriteToFile(runtimeFile, i.opts.Names.Runtime, i.Runtime),
		tarball.WriteToFile(packageFile, i.opts.Names.Package, i.Package),
	)
}

// Push publishes the image and then the package, each as an index of the architectures given.
// It returns their references, with digests.
func Push(ctx context.Context, names Names, all ...*Images) ([]string, error) {
	var runtimes, packages []mutate.IndexAddendum
	for _, i := range all {
		platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: i.opts.Arch}}
		runtimes = append(runtimes, mutate.IndexAddendum{Add: i.Runtime, Descriptor: platform})
		packages = append(packages, mutate.IndexAddendum{Add: i.Package, Descriptor: platform})
	}
	runtime, err := push(ctx, names.Runtime, runtimes)
	if err != nil {
		return nil, err
	}
	pkg, err := push(ctx, names.Package, packages)
	if err != nil {
		return []string{runtime}, err
	}
	return []string{runtime, pkg}, nil
}

func push(ctx context.Context, tag name.Tag, images []mutate.IndexAddendum) (string, error) {
	index := mutate.AppendManifests(empty.Index, images...)
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("cannot push %s: %w", tag, err)
	}
	digest, err := index.Digest()
	return tag.String() + "@" + digest.String(), err
}
