// Package tf runs OpenTofu and Terraform on a copy of the repository's modules, with the real providers
// from a filesystem mirror and none of the caller's environment or credentials.
package tf

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// The programs that can run a module.
const (
	OpenTofu  = "tofu"
	Terraform = "terraform"
)

// Config adjusts a [Module]. The zero value is ready.
type Config struct {
	// Program defaults to OpenTofu.
	Program string
	// From is the folder whose modules are copied, such as the release's. It defaults to the checkout.
	From string
	// Files are written into the module's folder before init, by name: a provider block, for one.
	Files map[string]string
	// Env holds further variables, as "NAME=value".
	Env []string
}

// A Module is an initialised copy of a folder, which lasts until the test that made it ends.
type Module struct {
	// Dir is where the copy is.
	Dir     string
	top     string
	program string
	env     []string
}

// Init copies the folders terraform and examples, so that relative sources resolve, and initialises dir,
// which is relative to the top of the checkout. A dir that does not exist is made of Config.Files alone.
// An HTTP request for any host but loopback is refused, and fails the test.
func Init(t testing.TB, dir string, config Config) *Module {
	t.Helper()
	root, top := testenv.Root(t), t.TempDir()
	copySources(t, cmp.Or(config.From, root), top)
	m := &Module{Dir: filepath.Join(top, dir), top: top, program: cmp.Or(config.Program, OpenTofu)}
	for name, content := range config.Files {
		write(t, filepath.Join(m.Dir, name), []byte(content))
	}

	// Without a "direct" block, no registry is ever asked.
	settings := filepath.Join(top, "settings.tfrc")
	write(t, settings, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n",
		filepath.Join(root, ".tools", "tf", "plugins")))
	proxy := refusingProxy(t)
	m.env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + top, "TF_CLI_CONFIG_FILE=" + settings,
		"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color",
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "AWS_EC2_METADATA_DISABLED=true",
	}, config.Env...)
	m.Run(t, "init", "-backend=false")
	return m
}

// Upgrade replaces the copied modules with the checkout's, and keeps the state. It is for a dir made of
// Config.Files alone.
func (m *Module) Upgrade(t testing.TB) {
	t.Helper()
	for _, folder := range copiedFolders {
		require.NoError(t, os.RemoveAll(filepath.Join(m.top, folder)))
	}
	copySources(t, testenv.Root(t), m.top)
	m.Run(t, "init", "-backend=false")
}

// Run runs a subcommand, such as "validate", which must succeed, and returns its standard output.
func (m *Module) Run(t testing.TB, args ...string) string {
	t.Helper()
	output, err := m.Exec(t, m.program, args...)
	require.NoError(t, err)
	return output
}

// Exec runs tofu, terraform or tflint in the module's folder. Its error holds all that was printed,
// diagnostics first, since a failed assertion cuts a long message short.
func (m *Module) Exec(t testing.TB, program string, args ...string) (stdout string, err error) {
	t.Helper()
	var output, diagnostics bytes.Buffer
	cmd := exec.Command(testenv.Tool(t, "tf", program), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.Dir, m.env, &output, &diagnostics
	if err := cmd.Run(); err != nil {
		return output.String(), fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, &diagnostics, &output)
	}
	return output.String(), nil
}

// Folders lists every module and example, relative to the top of the checkout.
func Folders(t testing.TB) (dirs []string) {
	t.Helper()
	seen := map[string]bool{}
	for _, file := range sources(t, testenv.Root(t)) {
		if dir := filepath.Dir(file); filepath.Ext(file) == ".tf" && !seen[dir] {
			seen[dir], dirs = true, append(dirs, dir)
		}
	}
	return dirs
}

var copiedFolders = []string{"terraform", "examples"}

func copySources(t testing.TB, from, to string) {
	for _, file := range sources(t, from) {
		content, err := os.ReadFile(filepath.Join(from, file))
		require.NoError(t, err)
		write(t, filepath.Join(to, file), content)
	}
}

// sources leaves out what a run by hand leaves behind: providers, locks and state.
func sources(t testing.TB, root string) (files []string) {
	checkout := os.DirFS(root)
	for _, top := range copiedFolders {
		require.NoError(t, fs.WalkDir(checkout, top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			leftover := strings.HasPrefix(entry.Name(), ".terraform") || strings.Contains(entry.Name(), ".tfstate")
			switch {
			case leftover && entry.IsDir():
				return fs.SkipDir
			case !leftover && entry.Type().IsRegular():
				files = append(files, path)
			}
			return nil
		}))
	}
	return files
}

func write(t testing.TB, path string, content []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

func refusingProxy(t testing.TB) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a provider asked for %s: give it static credentials and loopback endpoints", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
