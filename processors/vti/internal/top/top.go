// Package top keeps the first few of many items, in time linear in their number.
package top

import "slices"

// List holds up to Limit items that come first by Compare.
type List[T any] struct {
	Limit   int
	Compare func(a, b T) int

	items   []T
	trimmed bool
}

// Last returns an item that any other must come before to be listed, once there is one.
func (l *List[T]) Last() (last T, full bool) {
	if l.trimmed {
		last = l.items[l.Limit-1]
	}
	return last, l.trimmed
}

// Offer lists the item if it is among the first.
func (l *List[T]) Offer(item T) {
	if last, full := l.Last(); full && l.Compare(item, last) >= 0 {
		return
	}
	l.items = append(l.items, item)
	if len(l.items) == 2*l.Limit {
		l.items, l.trimmed = l.Sorted(), true
	}
}

// Len returns how many items are listed.
func (l *List[T]) Len() int { return min(len(l.items), l.Limit) }

// Sorted returns the items. It is never nil.
func (l *List[T]) Sorted() []T {
	slices.SortStableFunc(l.items, l.Compare)
	return append([]T{}, l.items[:l.Len()]...)
}
