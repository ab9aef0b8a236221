//go:build !linux

package testenv

import "syscall"

// stopWithParent does nothing: only Linux can tie a process to its parent.
func stopWithParent(*syscall.SysProcAttr) {}
