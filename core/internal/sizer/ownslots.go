package sizer

// ownSlots is what a worker sees of its own slots. The fleet tells it less, since other sizers resize that too.
type ownSlots struct {
	// most is the most jobs that it has run at once, and fullReads is for how many reads it has stayed there while others waited.
	most      float64
	fullReads int
	shown     bool
}

func (o *ownSlots) note(running float64, full bool) {
	if o.fullReads++; !full || running == 0 || running != o.most {
		o.fullReads = 0
	}
	o.most, o.shown = max(o.most, running), o.shown || o.fullReads >= fewReads
}
