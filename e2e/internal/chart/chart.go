// Package chart has what the Helm chart's tests share with its closed loop.
package chart

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// KEDAsCRDs returns the folder of KEDA's CustomResourceDefinitions, in the Go module that e2e/keda pins.
func KEDAsCRDs(t *testing.T) string {
	output, err := exec.Command("go", "mod", "download", "-C", filepath.Join(testenv.Root(t), "e2e", "keda"), "-json", "github.com/kedacore/keda/v2").Output()
	require.NoError(t, err, "%s", output)
	var module struct{ Dir string }
	require.NoError(t, json.Unmarshal(output, &module))
	return filepath.Join(module.Dir, "config", "crd", "bases")
}

// ManualsCommands returns the commands with which docs/kubernetes.md installs the chart.
func ManualsCommands(t *testing.T) string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "kubernetes.md"))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, blocks, 1)
	return blocks[0][1]
}

// A Container is as much of a pod's as running it as a process needs.
type Container struct {
	Image string
	Args  []string
	Env   []struct {
		Name, Value string
		ValueFrom   *struct{ SecretKeyRef struct{ Name, Key string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	ReadinessProbe *struct{ HTTPGet struct{ Path string } }
}

// Environ returns the variables as the kubelet would give them. It refuses a reference to another, which the kubelet would expand.
func (c Container) Environ(secret func(name, key string) (string, error)) (environ []string, err error) {
	for _, variable := range c.Env {
		value := strings.ReplaceAll(variable.Value, "$$", "$")
		if strings.Contains(strings.ReplaceAll(variable.Value, "$$", ""), "$(") {
			return nil, fmt.Errorf("%s refers to another variable", variable.Name)
		}
		if from := variable.ValueFrom; from != nil {
			if value, err = secret(from.SecretKeyRef.Name, from.SecretKeyRef.Key); err != nil {
				return nil, err
			}
		}
		environ = append(environ, variable.Name+"="+value)
	}
	return environ, nil
}
