package address

import (
	"encoding/hex"
	"errors"
	"strings"
)

// setArchive reads the archive and checksum parameters.
func (a *Address) setArchive(params map[string]string) error {
	a.Archive = FormatOf(a.Location)
	if name := params["archive"]; name != "" {
		a.Archive = FormatOf("." + name)
		if a.Archive == "" {
			return errors.New("its archive parameter must be " + formatNames)
		}
	}
	checksum := strings.ToLower(params["checksum"])
	if checksum == "" {
		return nil
	}
	// A checksum with no prefix is recognised by its length.
	for algorithm, size := range map[string]int{"sha256": 32, "sha512": 64, "sha1": 20, "md5": 16} {
		digits := strings.TrimPrefix(checksum, algorithm+":")
		if sum, err := hex.DecodeString(digits); err == nil && len(sum) == size {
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

// FormatOf returns the archive format that the extension of a file name or URL implies, or "".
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
