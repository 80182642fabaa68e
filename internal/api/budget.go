package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	budgetBytes = 64 << 20
	budgetWait  = 5 * time.Second
)

// bodyBudget bounds the memory of the bodies being handled at once. A body holds room only for
// the bytes that have arrived. Several half-read bodies could then wait for each other for ever,
// so room is lent by the banker's algorithm: only if all can still finish, one after another.
type bodyBudget struct {
	wait time.Duration

	mu    sync.Mutex
	free  int64
	loans map[*loan]struct{}
	// eased, if anyone waits, is closed when a loan ends or claims less.
	eased chan struct{}
}

// loan is the room that one body holds, and the most that it may come to hold.
type loan struct{ held, claim int64 }

func (l *loan) need() int64 { return l.claim - l.held }

func newBodyBudget() *bodyBudget {
	return &bodyBudget{wait: budgetWait, free: budgetBytes, loans: map[*loan]struct{}{}}
}

// borrow raises a loan to want, and reports whether room came in time.
func (b *bodyBudget) borrow(ctx context.Context, l *loan, want loan) bool {
	eased := b.try(l, want)
	if eased == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, b.wait)
	defer cancel()
	for ; eased != nil; eased = b.try(l, want) {
		select {
		case <-eased:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// try returns nil if it raised the loan, or else a channel that says when to try again.
func (b *bodyBudget) try(l *loan, want loan) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := *l
	*l = want
	b.loans[l] = struct{}{}
	free := b.free - (want.held - before.held)
	// A body that can finish first leaves the others no worse off.
	if free >= want.need() || (free >= 0 && b.allCanFinish(free)) {
		b.free = free
		if want.claim < before.claim {
			b.wake()
		}
		return nil
	}
	*l = before
	if b.eased == nil {
		b.eased = make(chan struct{})
	}
	return b.eased
}

func (b *bodyBudget) allCanFinish(free int64) bool {
	for _, l := range slices.SortedFunc(maps.Keys(b.loans), func(x, y *loan) int { return cmp.Compare(x.need(), y.need()) }) {
		if l.need() > free {
			return false
		}
		free += l.held
	}
	return true
}

func (b *bodyBudget) repay(l *loan) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.loans, l)
	b.free += l.held
	if l.held > 0 {
		b.wake()
	}
}

func (b *bodyBudget) wake() {
	if b.eased != nil {
		close(b.eased)
		b.eased = nil
	}
}
