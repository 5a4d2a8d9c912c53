package installtest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"runtime"
	"testing"

	"github.com/ProtonMail/gopenpgp/v2/crypto"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// A release is the files of one folder of a mirror. Archives are stored, not compressed: a real
// engine is over 100 MB, and compressing it takes seconds.
type release struct {
	dir     string
	archive string
	files   map[string][]byte
}

func openTofuRelease(t testing.TB, key *crypto.Key, version string, binary []byte) release {
	t.Helper()
	var buf bytes.Buffer
	gz, err := gzip.NewWriterLevel(&buf, gzip.NoCompression)
	must(t, err)
	w := tar.NewWriter(gz)
	must(t, w.WriteHeader(&tar.Header{Name: "tofu", Mode: 0o755, Size: int64(len(binary))}))
	_, err = w.Write(binary)
	must(t, err)
	must(t, w.Close())
	must(t, gz.Close())

	prefix := "tofu_" + version + "_"
	archive := prefix + platform + ".tar.gz"
	sums, signature := sign(t, key, archive, buf.Bytes())
	return release{dir: "v" + version, archive: archive, files: map[string][]byte{
		archive:                      buf.Bytes(),
		prefix + "SHA256SUMS":        sums,
		prefix + "SHA256SUMS.gpgsig": signature,
	}}
}

const terraformIndex = `{
  "name": "terraform",
  "version": "%[1]s",
  "shasums": "terraform_%[1]s_SHA256SUMS",
  "shasums_signature": "terraform_%[1]s_SHA256SUMS.sig",
  "builds": [{"os": "%[2]s", "arch": "%[3]s", "filename": "%[4]s", "url": "/terraform/%[1]s/%[4]s"}]
}`

func terraformRelease(t testing.TB, key *crypto.Key, version string, binary []byte) release {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	f, err := w.CreateHeader(&zip.FileHeader{Name: "terraform", Method: zip.Store})
	must(t, err)
	_, err = f.Write(binary)
	must(t, err)
	must(t, w.Close())

	prefix := "terraform_" + version + "_"
	archive := prefix + platform + ".zip"
	sums, signature := sign(t, key, archive, buf.Bytes())
	return release{dir: "terraform/" + version, archive: archive, files: map[string][]byte{
		archive:                   buf.Bytes(),
		prefix + "SHA256SUMS":     sums,
		prefix + "SHA256SUMS.sig": signature,
		"index.json":              fmt.Appendf(nil, terraformIndex, version, runtime.GOOS, runtime.GOARCH, archive),
	}}
}

func newKey(t testing.TB) *crypto.Key {
	t.Helper()
	key, err := crypto.GenerateKey("Test mirror", "mirror@example.com", "x25519", 0)
	must(t, err)
	return key
}

// sign returns a checksum list of one file, and the list's detached signature.
func sign(t testing.TB, key *crypto.Key, name string, content []byte) (sums, signature []byte) {
	t.Helper()
	sums = fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(content), name)
	ring, err := crypto.NewKeyRing(key)
	must(t, err)
	signed, err := ring.SignDetached(crypto.NewPlainMessage(sums))
	must(t, err)
	return sums, signed.GetBinary()
}
