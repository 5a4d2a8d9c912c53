//go:build !linux

package node

import (
	"context"
	"errors"
)

// MountAsUser needs Linux.
func MountAsUser(context.Context, string, int) (string, error) { return "", errors.ErrUnsupported }
