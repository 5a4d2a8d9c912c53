package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/opentofu/tofudl"
)

const openTofuReleases = "https://github.com/opentofu/opentofu/releases/download"

func downloadOpenTofu(ctx context.Context, from *mirrorClient, version, dir string) error {
	// Given no client, tofudl would change the TLS settings of http.DefaultTransport.
	d, err := tofudl.New(
		tofudl.ConfigHTTPClient(from.client()),
		tofudl.ConfigGPGKey(from.publicKey),
		tofudl.ConfigDownloadMirrorURLTemplate(from.url+"/v{{ .Version }}/{{ .Artifact }}"),
	)
	if err != nil {
		return fmt.Errorf("cannot use the mirror's public key: %w", err)
	}

	// File names follow from the version, so a mirror needs no index.
	prefix := "tofu_" + version + "_"
	release := tofudl.VersionWithArtifacts{
		ID:    tofudl.Version(version),
		Files: []string{prefix + "SHA256SUMS", prefix + "SHA256SUMS.gpgsig", prefix + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"},
	}
	binary, err := d.DownloadVersion(ctx, release, tofudl.Platform(runtime.GOOS), tofudl.Architecture(runtime.GOARCH))
	if bad, ok := errors.AsType[*tofudl.SignatureError](err); ok {
		if bad.Cause == nil { // The signature is good, but the list lacks this archive.
			return from.badChecksum()
		}
		return from.badSignature()
	}
	if _, ok := errors.AsType[*tofudl.ArtifactCorruptedError](err); ok {
		return from.badChecksum()
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "tofu"), binary, 0o600)
}
