package origin

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

const linkMark = "\x00link:"

// Link returns the content that marks a file as a symbolic link, in any map of files that this package takes. Similarly, content
// that starts with "#!" marks a file as executable.
func Link(target string) string { return linkMark + target }

func modeAndContent(content string) (fs.FileMode, string) {
	if target, ok := strings.CutPrefix(content, linkMark); ok {
		return fs.ModeSymlink | fs.ModePerm, target
	}
	if strings.HasPrefix(content, "#!") {
		return 0o755, content
	}
	return 0o644, content
}

// Zip packs files, given as path to content.
func Zip(tb testing.TB, files map[string]string) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode, content := modeAndContent(files[name])
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		header.SetMode(mode)
		file, err := w.CreateHeader(header)
		check(tb, err)
		_, err = io.WriteString(file, content)
		check(tb, err)
	}
	check(tb, w.Close())
	return out.Bytes()
}

// Tar packs files without compressing them.
func Tar(tb testing.TB, files map[string]string) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode, content := modeAndContent(files[name])
		header := &tar.Header{Name: name, Mode: int64(mode.Perm())}
		if mode.Type() == fs.ModeSymlink {
			header.Typeflag, header.Linkname, content = tar.TypeSymlink, content, ""
		}
		header.Size = int64(len(content))
		check(tb, w.WriteHeader(header))
		_, err := io.WriteString(w, content)
		check(tb, err)
	}
	check(tb, w.Close())
	return out.Bytes()
}

// TarGz packs files as a tar.gz.
func TarGz(tb testing.TB, files map[string]string) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(Tar(tb, files))
	check(tb, err)
	check(tb, w.Close())
	return out.Bytes()
}
