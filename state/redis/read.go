package redis

import (
	"context"
	"errors"
	"maps"

	goredis "github.com/redis/go-redis/v9"

	"github.com/crowdstream/crowdstream/state"
)

// A shape is what a reader must know to find entries and their sizes. It seldom changes, so a
// reader assumes the last one seen, and learns in the same round trip whether that was right.
type shape struct {
	layouts layouts
	// formatOne holds until the first claim, which takes the tables' sizes out of the head.
	formatOne bool
}

func (s *shape) routesAs(other *shape) bool {
	return s.formatOne == other.formatOne &&
		maps.EqualFunc(s.layouts, other.layouts, func(a, b layout) bool { return a.routing == b.routing })
}

// A glance is what the head and the layouts hold at about one moment.
type glance struct {
	shape
	owner, number, sequence, damage string
	// revision changes with every commit, even one that takes no new number.
	revision string
}

// queueGlance returns a function to call once the commands have run.
func (s *shard) queueGlance(ctx context.Context, tx goredis.Pipeliner) func() (glance, error) {
	stored := tx.HGetAll(ctx, s.key(layoutsName))
	head := tx.HMGet(ctx, s.key(headName), "owner", "number", "sequence", "damaged", "revision")
	return func() (g glance, err error) {
		for i, field := range []*string{&g.owner, &g.number, &g.sequence, &g.damage, &g.revision} {
			*field, _ = head.Val()[i].(string)
		}
		g.formatOne = g.number != "" && g.revision == ""
		g.layouts, err = parseLayouts(stored.Val())
		return g, err
	}
}

// A query queues reads, and returns the names of the hashes whose sizes must be checked.
type query func(tx goredis.Pipeliner, assumed *shape) (names []string)

var errReshaped = errors.New("its tables keep changing layout")

// readTables runs a query, and again if the shape was not as assumed. MULTI would make that simpler,
// but fails while memory is full.
func (s *shard) readTables(ctx context.Context, queue query) error {
	const attempts = 16
	err := errReshaped
	for i := 0; i < attempts && errors.Is(err, errReshaped); i++ {
		err = s.tryReading(ctx, queue)
	}
	return s.classify(err)
}

func (s *shard) tryReading(ctx context.Context, queue query) error {
	assumed := s.lastShape.Load()
	var first, last func() (glance, error)
	var sizes sizeCheck
	err := s.read(ctx, func(tx goredis.Pipeliner) {
		first = s.queueGlance(ctx, tx)
		sizes = s.queueSizes(ctx, tx, queue(tx, assumed), assumed.formatOne)
		last = s.queueGlance(ctx, tx)
	})
	if err != nil {
		return err
	}
	before, beforeErr := first()
	after, afterErr := last()
	switch {
	// A token is claimed only once, so one that is still there was there before.
	case s.reader != "" && after.owner != s.reader:
		return state.ErrFenced
	case beforeErr != nil || afterErr != nil:
		return errors.Join(beforeErr, afterErr)
	case after.damage != "":
		return damageError(after.damage)
	case !assumed.routesAs(&before.shape) || !assumed.routesAs(&after.shape):
		s.lastShape.Store(&after.shape)
		return errReshaped
	case before.revision != after.revision || before.number != after.number:
		return nil // a commit came between the sizes and their records
	}
	return sizes.judge(s)
}

// queueGet is HMGet without an allocation for each field.
func queueGet(ctx context.Context, tx goredis.Pipeliner, key string, fields []string) *goredis.SliceCmd {
	args := append(make([]any, 0, 2+len(fields)), "hmget", key)
	for i := range fields {
		args = append(args, &fields[i])
	}
	command := goredis.NewSliceCmd(ctx, args...)
	_ = tx.Process(ctx, command) // only queues it
	return command
}

func valueOf(reply any) []byte {
	if text, found := reply.(string); found {
		return []byte(text)
	}
	return nil
}
