//go:build !linux

package sandbox

import "errors"

// ABI returns the kernel's version of Landlock, or 0 if it has none.
func ABI() int { return 0 }

func (PathRules) enforce() error { return errors.New("this system has no Landlock") }
