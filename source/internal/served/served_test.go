package served_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/source/internal/served"
)

func TestWithNamesOnlyWhatEveryWorkerOfAQueueServes(t *testing.T) {
	got := served.With([][]string{{"mail", "default", "mail"}, {"default", "mail"}, {"video", "default"}, {"solo"}, nil})
	assert.Equal(t, map[string][]string{"mail": {"default"}, "video": {"default"}, "default": {}, "solo": {}}, got)
}
