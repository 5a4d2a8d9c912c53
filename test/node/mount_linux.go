package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// MountAsUser makes an ID-mapped mount of dir in which root's files belong to user, and returns the mount's path. That lets a test and a
// pod change each other's files, whatever their modes.
func MountAsUser(ctx context.Context, dir string, user int) (string, error) {
	// A mount takes its mapping from a user namespace, and that needs a process.
	mapping := []syscall.SysProcIDMap{{ContainerID: 0, HostID: user, Size: 1}}
	holder := exec.CommandContext(ctx, "sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping}
	if err := holder.Start(); err != nil {
		return "", err
	}
	defer holder.Wait()         //nolint:errcheck // It was killed.
	defer holder.Process.Kill() //nolint:errcheck // It is there until it is waited for.
	users, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	if err != nil {
		return "", err
	}
	defer users.Close()
	tree, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return "", err
	}
	defer unix.Close(tree)
	lent, err := os.MkdirTemp("/run", "lent-")
	if err := errors.Join(err,
		unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(users.Fd())}),
		unix.MoveMount(tree, "", unix.AT_FDCWD, lent, unix.MOVE_MOUNT_F_EMPTY_PATH),
	); err != nil {
		return "", fmt.Errorf("cannot make an ID-mapped mount of %s: %w", dir, err)
	}
	return lent, nil
}
