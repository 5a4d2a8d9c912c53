package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// PathRules say what a command can reach on disk. Each path stands for all that is
// under it, and one that does not exist is passed over.
//
// A path is resolved, links and all, each time a command starts. So never name
// one whose parent an earlier command could write.
type PathRules struct {
	// Read also lets programs be run, and Write lets sockets be connected to.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`

	// List shows names, and no content.
	List []string `json:"list,omitempty"`
}

// Reading returns a copy of the box that can read more paths.
func (b Sandbox) Reading(paths ...string) Sandbox {
	b.PathRules.Read = slices.Concat(b.PathRules.Read, paths)
	return b
}

// Writing returns a copy of the box that can read and write more paths.
func (b Sandbox) Writing(paths ...string) Sandbox {
	b.PathRules.Write = slices.Concat(b.PathRules.Write, paths)
	return b
}

// Listing returns a copy of the box that can list more folders.
func (b Sandbox) Listing(paths ...string) Sandbox {
	b.PathRules.List = slices.Concat(b.PathRules.List, paths)
	return b
}

// Neither /etc nor /proc is here whole: secrets get mounted in the one, and the
// other shows the command lines of other runs.
var systemFiles = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/os-release /etc/mime.types
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/ssh/ssh_known_hosts
	/etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/protocols
	/etc/passwd /etc/group /etc/localtime /etc/timezone
	/dev/random /dev/urandom
	/proc/self /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version /proc/filesystems /proc/sys
	/sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage /sys/fs/cgroup/cpu.max /sys/fs/cgroup/memory.max`)

// systemWalls lets a command find programs, libraries and certificates.
func systemWalls(env map[string]string) PathRules {
	read := slices.Concat(systemFiles, []string{env["SSL_CERT_FILE"]}, filepath.SplitList(env["SSL_CERT_DIR"]))
	programs := filepath.SplitList(env["PATH"])
	if git, err := exec.LookPath("git"); err == nil {
		programs = append(programs, filepath.Dir(realPath(git)))
	}
	for _, dir := range programs {
		read = append(read, dir)
		if prefix, name := filepath.Split(filepath.Clean(dir)); name == "bin" {
			for _, part := range []string{"lib", "lib64", "libexec", "share/git-core", "ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf"} {
				read = append(read, filepath.Join(prefix, part))
			}
		}
	}
	slices.Sort(read)
	return PathRules{
		Read:  slices.DeleteFunc(slices.Compact(read), func(path string) bool { return !filepath.IsAbs(path) }),
		Write: []string{os.DevNull, "/dev/zero", "/dev/full"},
	}
}

// Exposing returns the path by which the box can read another, or "" if it cannot.
func (b Sandbox) Exposing(path string) string {
	for _, wall := range slices.Concat(b.PathRules.Read, b.PathRules.Write) {
		if Contains(wall, path) {
			return wall
		}
	}
	return ""
}

// Contains reports whether path is dir or lies under it, once links are followed.
func Contains(dir, path string) bool {
	rel, err := filepath.Rel(realPath(dir), realPath(path))
	return err == nil && filepath.IsLocal(rel)
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
