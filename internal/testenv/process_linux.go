package testenv

import "syscall"

// stopWithParent covers a test binary that times out or is killed, and so runs no cleanup.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }
