package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	imagename "github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"
)

// pauseImage is the sandbox_image of containerd.toml.
const pauseImage = "registry.example.com/pause:1"

// load imports an image into containerd. It also imports a copy with another entrypoint, to serve as the pause image.
func (n *Node) load(ctx context.Context, file string) error {
	image, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return fmt.Errorf("%w: run make package", err)
	}
	pause, err := mutate.Config(image, v1.Config{User: "65535:65535", Entrypoint: []string{"/usr/bin/sleep", "infinity"}})
	if err != nil {
		return err
	}
	const pauseFile = "/run/pause.tar"
	defer os.Remove(pauseFile)
	if err := tarball.WriteToFile(pauseFile, imagename.MustParseReference(pauseImage), pause); err != nil {
		return err
	}
	return errors.Join(n.ctr(ctx, "images", "import", file), n.ctr(ctx, "images", "import", pauseFile))
}

func (n *Node) ctr(ctx context.Context, args ...string) error {
	return n.Run(ctx, "ctr", append([]string{"--namespace", "k8s.io"}, args...)...)
}

// Kill sends SIGKILL to the first container of a pod. The kubelet restarts it if the pod says so.
func (n *Node) Kill(ctx context.Context, pod *corev1.Pod) error {
	return n.ctr(ctx, "tasks", "kill", "--signal", "SIGKILL", containerOf(pod))
}

// Logs returns the output of the pods in a namespace whose names have a prefix, for as long as they exist.
func (n *Node) Logs(namespace, prefix string) string {
	var all strings.Builder
	files, _ := filepath.Glob(filepath.Join("/var/log/pods", namespace+"_"+prefix+"*", "*", "*.log")) // The pattern is well formed.
	for _, file := range files {
		text, _ := os.ReadFile(file) // The file is gone if its pod was just deleted.
		all.Write(text)
	}
	return all.String()
}

// Containers is the cgroup of all containers, and Everything is the cgroup of all processes under enter.sh.
const (
	Containers = "k8s.io"
	Everything = ""
)

// CgroupOf returns the cgroup of a pod's first container.
func CgroupOf(pod *corev1.Pod) string { return filepath.Join(Containers, containerOf(pod)) }

func containerOf(pod *corev1.Pod) string {
	return strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
}

// CPU returns what a cgroup has used so far.
func CPU(cgroup string) (used time.Duration, err error) {
	if text, err := os.ReadFile(filepath.Join("/sys/fs/cgroup/cpuacct", cgroup, "cpuacct.usage")); err == nil {
		_, err = fmt.Sscan(string(text), &used)
		return used, err
	}
	text, err := os.ReadFile(filepath.Join("/sys/fs/cgroup", cgroup, "cpu.stat"))
	if err == nil {
		_, err = fmt.Sscanf(string(text), "usage_usec %d", &used)
	}
	return used * 1000, err
}
