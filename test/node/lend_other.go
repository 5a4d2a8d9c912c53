//go:build !linux

package node

import (
	"context"
	"errors"
)

// Lend needs Linux.
func Lend(context.Context, string, int) (string, error) { return "", errors.ErrUnsupported }
