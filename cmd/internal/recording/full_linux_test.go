package recording

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A limit on a file's size cuts a write short, as a disk that fills up does.
func TestAWriteThatIsCutShortLeavesNoTrace(t *testing.T) {
	path, reads := filepath.Join(t.TempDir(), "r"), sampleReads()
	w, err := NewWriter(path, "orders", *reads[0].Started)
	require.NoError(t, err)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	for _, read := range reads {
		read.Started = nil
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(len(contents(t, path)) + 9), Max: usual.Max}))
		err := w.Append(read)
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		require.Error(t, err)
		require.NoError(t, w.Append(read))
	}
	assert.Equal(t, contents(t, "testdata/format1.jsonl"), contents(t, path))
}
