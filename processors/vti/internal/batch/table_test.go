package batch

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestAnswersComeBackWholeFromTheLogAndTheTable(t *testing.T) {
	plain := answers.Answer{Origin: answers.Origin{Stamp: schemas.Stamp{Order: 7}}, Worker: 3, Class: 2}
	for name, change := range map[string]func(*answers.Answer){
		"plain":       func(a *answers.Answer) { a.Worker++ },
		"no order":    func(a *answers.Answer) { a.Stamp.Order = 0 },
		"large order": func(a *answers.Answer) { a.Stamp.Order = 1<<32 + 1 },
		"time":        func(a *answers.Answer) { a.Stamp.Micros, a.Clock = 5, 1 },
		"id":          func(a *answers.Answer) { a.ID = 9 },
		"group":       func(a *answers.Answer) { a.Group = 9 },
		"list":        func(a *answers.Answer) { a.Form, a.Size = answers.List, 2 },
	} {
		t.Run(name, func(t *testing.T) {
			want := []answers.Answer{plain, plain, plain}
			change(&want[1])
			var added log
			for i := range want {
				added.add(int32(i), &want[i])
			}
			held := newTable(len(want), added.rich.len == 0)
			added.copyOut(&held, 0, len(want))
			got := held.load(0, len(want), nil)
			require.Equal(t, want, got)

			want[1].Standing, want[1].Terms[answers.Terms-1] = answers.Counted, -4
			held.store(1, want[1:])
			require.Equal(t, want[1:], held.load(1, 2, got))
		})
	}
}
