package series

import (
	"slices"
	"sync"
)

const maxLabels = 5

// Table holds the series of one metric: a count each and, if it has bounds, a histogram.
type Table[T any] struct {
	spec Spec[T]

	mu     sync.Mutex
	values [maxLabels]Values
	byKey  map[uint64]*Row[T]
	rows   []*Row[T]
}

// Spec describes a Table.
type Spec[T any] struct {
	Limits Limits
	// Choices, if positive, says that the last label has this many values, all of the caller's making.
	// They never fold, so an outcome can still be told from another past every cap.
	Choices int
	// Bounds are the inclusive upper bounds of the buckets. Nil keeps counts only.
	Bounds []float64
	// Describe builds the Info of a new series from its folded label values.
	Describe func(values []string) T
}

// Row is one series.
type Row[T any] struct {
	Info    T
	Count   uint64
	Sum     float64
	Buckets []uint64
}

// NewTable returns an empty table.
func NewTable[T any](spec Spec[T]) *Table[T] {
	return &Table[T]{spec: spec, byKey: map[uint64]*Row[T]{}}
}

// Observe counts one event and returns the Info of the series it went to.
// It allocates only for a new series.
func (t *Table[T]) Observe(amount float64, values ...string) T {
	bucket := 0
	for bucket < len(t.spec.Bounds) && amount > t.spec.Bounds[bucket] {
		bucket++
	}

	var space [maxLabels]uint16
	ids, limit := space[:len(values)], min(t.spec.Limits.Values, 1<<idBits(len(values))-1)

	t.mu.Lock()
	for i, value := range values {
		if t.spec.Choices > 0 && i == len(values)-1 {
			limit = t.spec.Choices
		}
		ids[i] = t.values[i].id(value, limit)
	}
	row := t.byKey[pack(ids)]
	if row == nil {
		row = t.admit(ids)
	}
	row.Count++
	if row.Buckets != nil {
		row.Sum += amount
		row.Buckets[bucket]++
	}
	t.mu.Unlock()
	return row.Info
}

// idBits is each label's share of a key. A key is one word because Go's maps are fastest with that.
func idBits(labels int) int {
	if labels == maxLabels {
		return 12
	}
	return 16
}

func pack(ids []uint16) (key uint64) {
	for _, id := range ids {
		key = key<<idBits(len(ids)) | uint64(id)
	}
	return key
}

// admit adds a series or, once only the room kept for overflow is left, finds the overflow series.
func (t *Table[T]) admit(ids []uint16) *Row[T] {
	if len(t.rows) >= t.spec.Limits.Series-max(t.spec.Choices, 1) {
		clear(ids[:len(ids)-min(t.spec.Choices, 1)])
		if row := t.byKey[pack(ids)]; row != nil {
			return row
		}
	}
	texts := make([]string, len(ids))
	for i := range texts {
		texts[i] = t.values[i].text(ids[i])
	}
	row := &Row[T]{Info: t.spec.Describe(texts)}
	if t.spec.Bounds != nil {
		row.Buckets = make([]uint64, len(t.spec.Bounds)+1)
	}
	t.byKey[pack(ids)] = row
	t.rows = append(t.rows, row)
	return row
}

// Rows copies every series as of one instant.
func (t *Table[T]) Rows() []Row[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := make([]Row[T], len(t.rows))
	for i, row := range t.rows {
		rows[i] = *row
		rows[i].Buckets = slices.Clone(row.Buckets)
	}
	return rows
}
