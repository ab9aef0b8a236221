package recording

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/scalesignal/scalesignal/core"
)

var nine = time.Date(2026, 12, 1, 9, 0, 0, 250e6, time.UTC)

// sampleReads are what testdata/format1.jsonl holds. That file must never change.
func sampleReads() []Read {
	settings := SettingsOf("sidekiq", core.Config{Interval: 10 * time.Second, Slots: 5, Sizing: &core.Sizing{
		TargetWait: 140 * time.Second, Startup: 45 * time.Second, JobDuration: 2 * time.Second, Hold: 90 * time.Second, TargetUtilization: 0.8, Max: 30,
		PerQueue: map[string]core.QueueSizing{"mail": {TargetWait: 30 * time.Second, Slots: 2}},
	}})
	settings.MinInstances = new(0)
	first := NewRead(nine, 10*time.Second, []core.QueueDepth{
		{
			Queue: "mail", Queued: 40, QueuedCapped: true, Running: 4, OldestQueued: 12250 * time.Millisecond, EndedKnown: true, Workers: 2, WorkersKnown: true,
			Slots: 4, Pool: "mail", JobDuration: 250 * time.Millisecond, Due: []core.DueJobs{{In: 10 * time.Second, Jobs: 7}, {In: time.Minute, Jobs: 9}},
		},
		{Queue: "reports", Running: -1, RunningUnknown: true},
	}, &core.Size{Instances: 3, Reason: "backlog"})
	first.Started = &settings
	return []Read{first, {Time: nine.Add(10 * time.Second), Failed: true}, {Time: nine.Add(20 * time.Second)}}
}

func contents(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func scanAll(r io.Reader) (reads []Read, damaged int, err error) {
	_, damaged, err = Scan(r, func(read Read) error {
		reads = append(reads, read)
		return nil
	})
	return reads, damaged, err
}

func TestFormat1IsReadHoweverItWasSaved(t *testing.T) {
	sample := contents(t, "testdata/format1.jsonl")
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"as written": sample, "Notepad": "\ufeff" + windows, "PowerShell": utf16, "no last newline": strings.TrimSpace(sample),
		"blank lines": "\n" + strings.ReplaceAll(sample, "\n", "\n\n"), "zeros after a crash": sample + "\x00\x00\x00",
		"later keys": strings.ReplaceAll(sample, `{"time"`, `{"new":[1],"time"`), "joined": `{"format":1,"fleet":"orders"}` + "\n\ufeff" + sample,
	} {
		reads, damaged, err := scanAll(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, sampleReads(), reads, name)
		assert.Zero(t, damaged, name)
	}
}

func TestAFileCutAnywhereKeepsItsWholeLines(t *testing.T) {
	sample := contents(t, "testdata/format1.jsonl")
	for end := strings.Index(sample, "\n"); end < len(sample); end++ {
		reads, damaged, err := scanAll(strings.NewReader(sample[:end]))
		require.NoError(t, err)
		assert.Len(t, reads, strings.Count(sample[:end+1], "\n")-1)
		assert.LessOrEqual(t, damaged, 1)
	}
}

func TestRefusals(t *testing.T) {
	sample := contents(t, "testdata/format1.jsonl")
	for _, c := range [][2]string{
		{"", "it is empty"},
		{"arrival,duration\n0,1\n", "not a recording"},
		{`{"format":2,"fleet":{"name":"a"}}`, "use a newer scalesignal"},
		{sample + `{"format":2,"fleet":"orders"}`, "use a newer scalesignal"},
		{sample + `{"format":1,"fleet":"mail"}`, "replay each by itself"},
		{sample + strings.Repeat("x", maxLineBytes), "a line longer than"},
	} {
		_, _, err := scanAll(strings.NewReader(c[0]))
		require.ErrorContains(t, err, c[1])
	}

	sparse, err := os.Create(filepath.Join(t.TempDir(), "large"))
	require.NoError(t, err)
	defer sparse.Close()
	require.NoError(t, sparse.Truncate(MaxBytes+1))
	_, _, err = scanAll(sparse)
	assert.ErrorContains(t, err, "larger than 256 MiB")
}

func record(t *testing.T, path string, reads ...Read) {
	w, err := NewWriter(path, "orders", *sampleReads()[0].Started)
	require.NoError(t, err)
	for _, read := range reads {
		read.Started = nil
		require.NoError(t, w.Append(read))
	}
}

func TestTheWriterWritesFormat1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r")
	record(t, path, sampleReads()...)
	assert.Equal(t, contents(t, "testdata/format1.jsonl"), contents(t, path))
}

func TestARestartAppendsEvenAfterACutLine(t *testing.T) {
	path, before := filepath.Join(t.TempDir(), "r"), contents(t, "testdata/format1.jsonl")+`{"time":"2026-`
	require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
	record(t, path, sampleReads()...)
	assert.True(t, strings.HasPrefix(contents(t, path), before))
	reads, damaged, err := scanAll(strings.NewReader(contents(t, path)))
	require.NoError(t, err)
	assert.Equal(t, append(sampleReads(), sampleReads()...), reads)
	assert.Equal(t, 1, damaged)
}

func TestAFileThatIsMovedAwayBeginsAnew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r")
	w, err := NewWriter(path, "orders", Settings{Source: "sqs"})
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, w.Append(Read{Time: nine}))
		assert.Regexp(t, `^{"format":1.*\n.*"source":"sqs".*\n$`, contents(t, path))
		require.NoError(t, os.Remove(path))
	}
}

func TestTheWriterLeavesOtherFilesAlone(t *testing.T) {
	for text, want := range map[string]string{
		"notes\n": "not a recording", `{"format":1,"fleet":"mail"}`: `of fleet "mail"`, `{"format":2,"fleet":"orders"}`: "newer",
	} {
		path := filepath.Join(t.TempDir(), "r")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := NewWriter(path, "orders", Settings{})
		require.ErrorContains(t, err, want)
		assert.Equal(t, text, contents(t, path))
	}
}
