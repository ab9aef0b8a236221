package terraform

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
)

// One folder alone: go test ./terraform -run TestFolders/terraform_ecs
func TestFolders(t *testing.T) {
	folders := tf.Folders(t)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(strings.ReplaceAll(folder, "/", "_"), func(t *testing.T) {
			t.Parallel()
			module := tf.Init(t, folder, tf.Config{})
			t.Run("fmt", func(t *testing.T) { module.Run(t, "fmt", "-check", "-diff", "-recursive") })
			t.Run("tflint", func(t *testing.T) {
				_, err := module.Exec(t, "tflint", "--no-color")
				require.NoError(t, err)
			})
			t.Run("validate", func(t *testing.T) { assert.NotContains(t, module.Run(t, "validate"), "Warning") })
			t.Run("test", func(t *testing.T) {
				assert.Regexp(t, `Success! [1-9]\d* passed`, module.Run(t, "test"), "every folder needs a test")
			})
			t.Run("terraform_validate", func(t *testing.T) {
				assert.NotContains(t, tf.Init(t, folder, tf.Config{Program: tf.Terraform}).Run(t, "validate"), "Warning")
			})
		})
	}
}
