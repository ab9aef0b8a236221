package testenv

import (
	"os/exec"
	"testing"
)

// Moto starts moto, an emulator of AWS, and returns its host:port.
func Moto(t testing.TB) (addr string) {
	t.Helper()
	program := Tool(t, "moto", "moto_server")
	return Serve(t, "Running on", func(port string) *exec.Cmd {
		cmd := exec.Command(program, "--host", loopback, "--port", port)
		cmd.Env = []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
		return cmd
	})
}
