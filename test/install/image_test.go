//go:build linux && e2e

package install

import (
	"encoding/pem"
	"io/fs"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

const bundle = "/etc/ssl/certs/ca-certificates.crt"

// overHTTPS returns a repository's address behind TLS, and the certificate to trust.
func overHTTPS(t *testing.T, git *origin.Git) (address, certificate string) {
	t.Helper()
	server := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: git.Host()}))
	t.Cleanup(server.Close)
	return strings.Replace(git.URL(), "http://"+git.Host(), server.URL, 1),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestTheImagesProgramsWork(t *testing.T) {
	t.Parallel()
	git := origin.NewGit(t)
	git.Commit(map[string]string{"hello": "from git"})
	address, certificate := overHTTPS(t, git)
	tofu := regexp.MustCompile(`opentofu=(\S+)`).FindStringSubmatch(content(t, "hack/install-tools.sh"))[1]
	h.Contains(t, content(t, "cluster/Dockerfile"), "opentofu:"+tofu+"-")

	plain, trusting := newContainer(t, releaseImage), newContainer(t, releaseImage)
	plain.volume("/tmp", nil)
	trusting.volume("/tmp", nil)
	trusting.volume(filepath.Dir(bundle), map[string][]byte{filepath.Base(bundle): []byte(certificate)})
	for _, tc := range []struct {
		in           container
		script, want string
	}{
		{plain, "id", "uid=2000(provider) gid=2000(provider)"},
		{plain, "provider --help", "--shutdown-grace"},
		{plain, "tofu version", "OpenTofu v" + tofu},
		{plain, "command -v terraform || echo none", "none"},
		{plain, "command -v dlv debug-provider || echo none", "none"},
		{plain, "ssh -V", "OpenSSH_"},
		{plain, "openssl crl2pkcs7 -nocrl -certfile " + bundle + " | openssl pkcs7 -print_certs -noout", "ISRG Root X1"},
		{plain, "TZ=Asia/Tokyo date -d @0 +%H", "09"},
		{plain, `echo '{"a": "b c"}' | gzip | zcat | jq -r .a | sed s/b/x/ | grep x | awk '{print $2 $1}' | xargs /usr/bin/env echo`, "cx"},
		{plain, "cd $(mktemp -d); tar czf a.tgz -C /etc passwd; tar xf a.tgz; diff passwd /etc/passwd; find . -name 'p*'", "./passwd"},
		{plain, "unzip -v; which unzip", "/usr/bin/unzip"},
		{plain, "! git ls-remote " + address, "certificate"},
		{trusting, "git clone -q --recurse-submodules " + address + " /tmp/clone; cd /tmp/clone; git submodule status; cat hello", "from git"},
		{trusting, "curl -fsS " + address + "/info/refs?service=git-upload-pack", "refs/heads/main"},
	} {
		if out, err := tc.in.command("/bin/sh", "-eo", "pipefail", "-c", tc.script).CombinedOutput(); err != nil || !strings.Contains(string(out), tc.want) {
			t.Errorf("%s: %v, want %q in:\n%s", tc.script, err, tc.want, out)
		}
	}
}

func TestTheImageHasNoDanglingLinksOrUnsafeModes(t *testing.T) {
	t.Parallel()
	root, err := releaseImage.unpacked()
	h.Must(t, err)
	tmp, err := os.Stat(filepath.Join(root, "tmp"))
	h.Must(t, err)
	h.Equal(t, "the mode of /tmp", tmp.Mode(), fs.ModeDir|fs.ModeSticky|0o777)
	h.Must(t, filepath.Walk(filepath.Join(root, "usr"), func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.Mode()&fs.ModeSymlink != 0:
			// The host keys are the administrator's to mount.
			if _, err := os.Stat(path); err != nil && info.Name() != "ssh_known_hosts" {
				t.Error(err)
			}
		case info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|0o022) != 0:
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return nil
	}))
}
