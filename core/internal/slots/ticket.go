package slots

import (
	"sync"
	"sync/atomic"
)

// Tickets issues one-shot tokens without allocating. The zero value is ready.
type Tickets struct{ spare sync.Pool }

// Ticket can be spent once, however often it is copied. The zero value is already spent.
type Ticket struct {
	serial *atomic.Uint64
	issued uint64
}

// Issue returns an unspent ticket.
func (t *Tickets) Issue() Ticket {
	serial, ok := t.spare.Get().(*atomic.Uint64)
	if !ok {
		serial = new(atomic.Uint64)
	}
	return Ticket{serial, serial.Load()}
}

// Spend reports whether this call was the first for the ticket and all its copies.
func (t *Tickets) Spend(ticket Ticket) bool {
	if ticket.serial == nil || !ticket.serial.CompareAndSwap(ticket.issued, ticket.issued+1) {
		return false
	}
	t.spare.Put(ticket.serial)
	return true
}
