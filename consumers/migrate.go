package consumers

import (
	"context"
	"fmt"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/state"
)

// migrate brings a shard of an earlier format up to date. It is one commit, so a crash leaves
// the shard in the one format or the other.
func (o *owner) migrate(ctx context.Context) error {
	format := max(o.checkpoint.Format, 1)
	if o.checkpoint.Number == 0 || format == state.Format {
		return nil
	}
	var changes processors.Effects
	if o.pipeline.migrator != nil {
		if err := o.pipeline.migrator.Migrate(o.state.Owned(o.token), format, o.inherited.baseline.micros, &changes); err != nil {
			return fmt.Errorf("migrating from format %d: %w", format, err)
		}
	}
	migrated := o.checkpoint
	migrated.Format = state.Format
	err := o.store(ctx, &state.Commit{Checkpoint: migrated, Entries: changes.Entries, Shared: changes.Shared})
	o.inMemory = commitID{} // the processor has not seen these changes
	if err == nil {
		o.logger.Info("migrated the shard", "from_format", format, "changed_entries", len(changes.Entries)+len(changes.Shared))
	}
	return err
}
