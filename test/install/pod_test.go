//go:build linux && e2e

package install

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/sys/unix"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/provideriac/provider-iac/hack/package/image"
	"github.com/provideriac/provider-iac/internal/model/run"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// unpack saves the runtime image as a tarball, unpacks that into a new folder, and returns the folder.
func unpack(images *image.Images) (string, error) {
	file, _, err := images.Save()
	if err != nil {
		return "", err
	}
	saved, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return "", err
	}
	layers, err := saved.Layers()
	if err != nil {
		return "", err
	}
	dir := strings.TrimSuffix(file, ".tar")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	for _, layer := range layers {
		files, err := layer.Uncompressed()
		if err != nil {
			return "", err
		}
		cmd := exec.CommandContext(context.Background(), "tar", "-xpf", "-", "-C", dir)
		cmd.Stdin = files
		if out, err := cmd.CombinedOutput(); errors.Join(err, files.Close()) != nil {
			return "", fmt.Errorf("cannot unpack the image: %w\n%s", err, out)
		}
	}
	return dir, nil
}

// A container is the image, read-only, with the mounts that a runtime adds. The mounts are in the
// tests' own namespace.
type container struct {
	t           *testing.T
	from        testImage
	image, root string
}

func newContainer(t *testing.T, from testImage) container {
	t.Helper()
	if users, _ := os.ReadFile("/proc/self/uid_map"); strings.HasSuffix(string(users), " 1\n") {
		t.Skip("only root can run the image as its user")
	}
	dir, err := from.unpacked()
	h.Must(t, err)
	c := container{t: t, from: from, image: dir, root: t.TempDir()}
	c.bind(dir, "/")
	t.Cleanup(func() { h.Must(t, unix.Unmount(c.root, unix.MNT_DETACH)) })
	h.Must(t, unix.Mount("proc", filepath.Join(c.root, "proc"), "proc", 0, ""))
	c.volume("/dev", map[string][]byte{"null": nil, "zero": nil, "random": nil, "urandom": nil})
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"} {
		h.Must(t, unix.Mount(device, filepath.Join(c.root, device), "", unix.MS_BIND, ""))
	}
	return c
}

func (c container) bind(from, to string) {
	c.t.Helper()
	if _, err := os.Stat(filepath.Join(c.image, to)); err != nil {
		h.Must(c.t, os.MkdirAll(filepath.Join(c.image, to), 0o755))
	}
	h.Must(c.t, unix.Mount(from, filepath.Join(c.root, to), "", unix.MS_BIND, ""))
	h.Must(c.t, unix.Mount("", filepath.Join(c.root, to), "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
}

func (c container) volume(path string, files map[string][]byte) {
	c.t.Helper()
	h.Must(c.t, os.MkdirAll(filepath.Join(c.image, path), 0o755))
	h.Must(c.t, unix.Mount("tmpfs", filepath.Join(c.root, path), "tmpfs", 0, "mode=0777"))
	for name, content := range files {
		h.Must(c.t, os.WriteFile(filepath.Join(c.root, path, name), content, 0o644))
	}
}

func (c container) config() v1.Config {
	c.t.Helper()
	images, err := c.from.built()
	h.Must(c.t, err)
	file, err := images.Runtime.ConfigFile()
	h.Must(c.t, err)
	return file.Config
}

// command runs a program in the container, with the image's user and environment.
func (c container) command(program string, args ...string) *exec.Cmd {
	c.t.Helper()
	config, user := c.config(), &syscall.Credential{}
	_, err := fmt.Sscanf(config.User, "%d:%d", &user.Uid, &user.Gid)
	h.Must(c.t, err)
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Env = config.WorkingDir, slices.Clone(config.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: c.root, Credential: user, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// startPod stands in for a kubelet: it runs a Deployment's pod from the image, with its arguments,
// volumes and ServiceAccount, until stop or the end of the test. A volume claim holds the provider mirror.
func (c cluster) startPod(t *testing.T, from testImage, d *appsv1.Deployment) (stop func()) {
	t.Helper()
	ctr, pod := newContainer(t, from), d.Spec.Template.Spec
	for _, mount := range pod.Containers[0].VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		if volume.PersistentVolumeClaim != nil {
			ctr.bind(tools.Mirror(t), mount.MountPath)
			continue
		}
		secret := &corev1.Secret{}
		if volume.Secret != nil && !c.has(t, d.Namespace, volume.Secret.SecretName, secret) {
			t.Fatalf("the volume %s has no Secret", volume.Name)
		}
		ctr.volume(mount.MountPath, secret.Data)
	}
	kubeconfig, err := c.KubeconfigOf(t.Context(), d.Namespace, pod.ServiceAccountName)
	h.Must(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	h.Must(t, err)
	ctr.volume(run.TokenDir+"/kubernetes.io/serviceaccount", map[string][]byte{"token": []byte(config.BearerToken), "ca.crt": config.CAData, "namespace": []byte(d.Namespace)})
	server, err := url.Parse(config.Host)
	h.Must(t, err)

	// The tests share one network.
	port, err := daemon.FreePort(t.Context())
	h.Must(t, err)
	probes := fmt.Sprint("127.0.0.1:", port)
	command := pod.Containers[0].Command
	if command == nil {
		command = ctr.config().Entrypoint
	}
	cmd := ctr.command(command[0], slices.Concat(command[1:], pod.Containers[0].Args, []string{"--metrics-bind-address=0", "--health-probe-bind-address=" + probes})...)
	cmd.Env = append(cmd.Env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
	for _, env := range pod.Containers[0].Env {
		if from := env.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			env.Value = d.Namespace
		}
		cmd.Env = append(cmd.Env, env.Name+"="+env.Value)
	}
	exited, stop := c.supervise(t, cmd)
	for _, probe := range []*corev1.Probe{pod.Containers[0].LivenessProbe, pod.Containers[0].ReadinessProbe} {
		if probe == nil {
			continue
		}
		h.Eventually(t, probe.HTTPGet.Path, func() bool {
			if exited() {
				t.Fatal("the provider has exited")
			}
			return daemon.Answers(http.DefaultClient, "http://"+probes+probe.HTTPGet.Path)(t.Context()) == nil
		})
	}
	return stop
}

// supervise starts the provider. The test fails if RBAC forbids the provider anything, or if it does not stop cleanly.
func (c cluster) supervise(t *testing.T, cmd *exec.Cmd) (exited func() bool, stop func()) {
	t.Helper()
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	h.Must(t, cmd.Start())
	done, finish := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		finish()
	}()
	stop = func() {
		_ = cmd.Cancel()
		<-done.Done()
	}
	t.Cleanup(func() {
		stop()
		if t.Failed() || !cmd.ProcessState.Success() || !c.losesRights && strings.Contains(log.String(), "is forbidden") {
			t.Errorf("the provider ended with %s:\n%s", cmd.ProcessState, log.String())
		}
	})
	return func() bool { return done.Err() != nil }, stop
}
