package main

import "time"

// startup is how long a new worker takes to start.
const startup = time.Minute

// A fleet stands in for a platform. It has the time at which each worker is ready, the oldest first.
type fleet struct{ readyAt []time.Time }

func (f *fleet) size() int { return len(f.readyAt) }

func (f *fleet) resize(now time.Time, size int) {
	for size = max(size, minimum); f.size() < size; {
		f.readyAt = append(f.readyAt, now.Add(startup))
	}
	f.readyAt = f.readyAt[:size]
}

// slots counts those of the workers that are ready.
func (f *fleet) slots(now time.Time) (slots int) {
	for _, ready := range f.readyAt {
		if !ready.After(now) {
			slots += trueSlots
		}
	}
	return slots
}
