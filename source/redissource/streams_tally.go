package redissource

// A streamTally keeps the total of a group's ended entries. Redis's own figure, the entries read less
// those pending, also counts entries that were trimmed or deleted before the group came to them. So its
// growth counts only while every entry after the last read's position is still in the stream.
type streamTally struct {
	position string // empty before the first read
	last     int64  // Redis's figure at that position; -1: unknown
	total    int64
	// broken makes the total unknown, and is cleared only when an entry is seen to end. Otherwise, if workers delete
	// finished entries, only reads in which nothing ended would count, and jobs would seem to last for ever.
	broken bool
}

func (t *streamTally) advance(r reply) (ended int64, known bool) {
	switch growth := r.ended - t.last; {
	case t.position == "":
		t.broken = r.ended < 0
	case r.ended < 0 || t.last < 0 || growth < 0 || r.intact == 0:
		t.broken = true
	case growth > 0:
		t.total, t.broken = t.total+growth, false
	}
	t.position, t.last = r.position, r.ended
	if t.broken {
		return 0, false
	}
	return t.total, true
}
