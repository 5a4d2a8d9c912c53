package address

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"hash"
	"strings"
)

func NewHash(algorithm string) hash.Hash {
	switch algorithm {
	case "md5":
		return md5.New() //nolint:gosec // See the import.
	case "sha1":
		return sha1.New() //nolint:gosec // See the import.
	case "sha384":
		return sha512.New384()
	case "sha512":
		return sha512.New()
	}
	return sha256.New()
}

// setArchive reads the archive and checksum parameters.
func (a *Address) setArchive(params map[string]string) error {
	a.Archive = FormatOf(a.Location)
	if name := params["archive"]; name != "" {
		if a.Archive = FormatOf("." + name); a.Archive == "" {
			return errors.New("its archive parameter must be " + formatNames)
		}
	}
	checksum := strings.ToLower(params["checksum"])
	if checksum == "" {
		return nil
	}
	for _, algorithm := range []string{"sha256", "sha512", "sha1", "md5"} {
		digits := strings.TrimPrefix(checksum, algorithm+":")
		if sum, err := hex.DecodeString(digits); err == nil && len(sum) == NewHash(algorithm).Size() {
			a.Checksum = algorithm + ":" + digits
			return nil
		}
	}
	return errors.New("its checksum must be sha256:, sha512:, sha1: or md5: and the whole digest in hexadecimal")
}

// The archive formats.
const (
	FormatZip   = "zip"
	FormatTar   = "tar"
	FormatGzip  = "tar.gz"
	FormatBzip2 = "tar.bz2"
	FormatXz    = "tar.xz"
	FormatZstd  = "tar.zst"

	formatNames = "zip, tar, tar.gz, tar.bz2, tar.xz or tar.zst"
)

// FormatOf returns the format that a name's extension implies, if any.
func FormatOf(name string) string {
	// A bare host can end in ".zip" too.
	if _, rest, isURL := strings.Cut(name, "://"); isURL && !strings.Contains(rest, "/") {
		return ""
	}
	for format, short := range map[string]string{
		FormatZip: FormatZip, FormatTar: FormatTar, FormatGzip: "tgz", FormatBzip2: "tbz2", FormatXz: "txz", FormatZstd: "tzst",
	} {
		if lower := strings.ToLower(name); strings.HasSuffix(lower, "."+format) || strings.HasSuffix(lower, "."+short) {
			return format
		}
	}
	return ""
}
