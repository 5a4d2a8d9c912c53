package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"strings"

	goversion "github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

const terraformReleases = "https://releases.hashicorp.com"

func downloadTerraform(ctx context.Context, from *mirrorClient, version, dir string) (err error) {
	// hc-install panics if index.json lacks a field, and a mirror's index.json may be hand-written.
	defer func() {
		if recover() != nil {
			err = badIndex(from, version)
		}
	}()

	v, err := goversion.NewVersion(version)
	if err != nil {
		return err
	}
	release := releases.ExactVersion{
		Product:          product.Terraform,
		Version:          v,
		InstallDir:       dir,
		Timeout:          installTimeout,
		ApiBaseURL:       from.url,
		ArmoredPublicKey: from.publicKey,
		HTTPClient:       from.client(),
	}
	var transcript strings.Builder
	release.SetLogger(log.New(&transcript, "", 0))
	if _, err = release.Install(ctx); err == nil {
		return nil
	}

	// hc-install's errors have no types. It also drops errors that occur after the archive is
	// downloaded, so a bad checksum shows only in its log. The tests check these phrases against the
	// library.
	says := func(phrase string) bool { return strings.Contains(transcript.String()+err.Error(), phrase) }
	switch {
	case says("failed to unmarshal"): // That error quotes the whole response.
		return badIndex(from, version)
	case says("no builds found"), says("no ZIP archive found"):
		return fmt.Errorf("%w: %s has no build of it for this platform", ErrUnknownVersion, from.url)
	case says("unable to verify checksums signature"), says("no suitable sig file"):
		return from.badSignature()
	case says("checksum does not match"), says("no checksum found"):
		return from.badChecksum()
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("cannot unpack the archive: check that the work folder and the temporary folder are writable and not full")
	case says("openpgp:"):
		return fmt.Errorf("cannot use the mirror's public key: %w", err)
	}
	return err
}

func badIndex(from *mirrorClient, version string) error {
	return fmt.Errorf("%w: %s/terraform/%s/index.json is not a release index", ErrUnreachable, from.url, version)
}
