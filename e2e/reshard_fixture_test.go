package e2e

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/service"
	"github.com/crowdstream/crowdstream/state"
)

func (d *deployment) reshardHere(shards int) {
	b := d.backend(d.openStore())
	defer b.Kafka.Close()
	must(d.t, service.Reshard(d.t.Context(), b, shards, "default", slog.New(slog.DiscardHandler)))
	d.shards = shards
}

// The first reshard meets the fixture as the crash left it: unmigrated, and with outboxes to publish.
func TestFormat1StaysWholeThroughReshards(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"local", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			d, _ := unpackFixture(t, 1, store, state.Format+1)
			input := newWorkload(d.name, 1)
			d.reshardHere(4)
			d.serveAndCheck(input, 300)
			for _, shards := range []int{16, 2} {
				users := d.factors(d.openStore()).Users
				d.reshardHere(shards)
				require.Equal(t, users, d.factors(d.openStore()).Users)
				d.serveAndCheck(input, 300)
			}
			must(t, d.openStore().Clear(t.Context()))
			d.serveAndCheck(input, 300)
		})
	}
}
