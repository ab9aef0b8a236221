package delivery

import (
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// Progress lets a minute's points take several pushes. It remembers what the unfinished ones
// delivered, so that the next goes on from there. The zero value is ready.
type Progress struct {
	sent map[string]time.Time // the minute in which each series last went
}

// Remaining takes over items. It leaves out those already delivered in the snapshot's minute, and puts
// first those that have waited longest. The fleet's own gauges stay in front, and a final snapshot stays whole.
func Remaining[T any](p *Progress, snapshot core.Snapshot, items []Item[T]) []Item[T] {
	if len(p.sent) == 0 {
		return items
	}
	minute := snapshot.Time.Truncate(time.Minute)
	items = slices.DeleteFunc(items, func(item Item[T]) bool { return !snapshot.Final && p.sent[item.id].Equal(minute) })
	slices.SortStableFunc(items, func(a, b Item[T]) int { return p.sent[a.id].Compare(p.sent[b.id]) })
	return items
}

// Advance notes that of the items from Remaining, the first so many need not be sent again.
func Advance[T any](p *Progress, snapshot core.Snapshot, items []Item[T], sent int) {
	if sent == len(items) {
		p.sent = nil
		return
	}
	if p.sent == nil {
		p.sent = map[string]time.Time{}
	}
	for _, item := range items[:sent] {
		if !item.signal {
			p.sent[item.id] = snapshot.Time.Truncate(time.Minute)
		}
	}
}
