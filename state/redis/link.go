package redis

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

var errDemoted = errors.New("it has become a replica")

// link is a client that follows a failover behind one address. The old primary becomes a replica
// and keeps its connections open, so the link drops them all and dials the address afresh.
type link struct {
	config Config
	// sawPrimary is false for as long as the address has led to a replica, which export may read.
	sawPrimary atomic.Bool
	// primaryDue is when a failover that was under way at the start must have ended.
	primaryDue time.Time

	mu      sync.Mutex
	current goredis.UniversalClient
	closed  bool
}

func (l *link) client() goredis.UniversalClient {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// use makes a call, and replaces the client if the call met a replica.
func (l *link) use(call func(goredis.UniversalClient) error) error {
	client := l.client()
	err := call(client)
	if errors.Is(err, errDemoted) || goredis.IsReadOnlyError(err) {
		return errors.Join(err, l.replace(client))
	}
	return err
}

func (l *link) replace(stale goredis.UniversalClient) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || l.current != stale {
		return nil
	}
	fresh, _, err := connect(l.config)
	if err != nil {
		return err
	}
	l.current = fresh
	return stale.Close()
}

// read runs commands on one connection. A replica answers them without complaint, however far
// behind it is, so the same round trip asks for the node's role. HELLO is open to every user,
// unlike ROLE and INFO. A replica in a cluster redirects by itself.
func (l *link) read(ctx context.Context, queue func(goredis.Pipeliner)) error {
	return l.use(func(client goredis.UniversalClient) error {
		pipeline := client.Pipeline()
		queue(pipeline)
		hello := goredis.NewMapStringInterfaceCmd(ctx, "hello")
		if !isCluster(client) {
			_ = pipeline.Process(ctx, hello) // only queues it
		}
		commands, _ := pipeline.Exec(ctx) // each command has its error, and a proxy may not know HELLO
		switch role := hello.Val()["role"]; {
		case role == "master":
			l.sawPrimary.Store(true)
		case role == "replica" && l.sawPrimary.Load():
			return errDemoted
		}
		for _, command := range commands {
			if command != hello && command.Err() != nil {
				return command.Err()
			}
		}
		return nil
	})
}

// watch watches a key and runs the reads in one round trip, and in another the transaction that
// write queues.
func (l *link) watch(ctx context.Context, key string, read func(goredis.Pipeliner),
	write func(*goredis.Tx, goredis.Pipeliner) error,
) error {
	run := func(conn *goredis.Tx) error {
		err := firstCause(conn.Pipelined(ctx, func(tx goredis.Pipeliner) error {
			tx.Do(ctx, "watch", key)
			read(tx)
			return nil
		}))
		if err == nil {
			err = firstCause(conn.TxPipelined(ctx, func(tx goredis.Pipeliner) error { return write(conn, tx) }))
		}
		if err != nil {
			conn.Unwatch(ctx) // go-redis does not know of this WATCH; a broken connection is dropped anyway
		}
		return err
	}
	return l.use(func(client goredis.UniversalClient) error {
		if isCluster(client) { // finds the key's node by a WATCH of its own
			return client.Watch(ctx, run, key)
		}
		return client.Watch(ctx, run)
	})
}

// eachMaster visits every node that holds keys, perhaps concurrently.
func (l *link) eachMaster(ctx context.Context, visit func(context.Context, goredis.Cmdable) error) error {
	return l.use(func(client goredis.UniversalClient) error {
		if cluster, ok := client.(*goredis.ClusterClient); ok {
			return cluster.ForEachMaster(ctx, func(ctx context.Context, node *goredis.Client) error { return visit(ctx, node) })
		}
		return visit(ctx, client)
	})
}

// Close implements state.Store.
func (l *link) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.current.Close()
}

func isCluster(client goredis.UniversalClient) bool {
	_, ok := client.(*goredis.ClusterClient)
	return ok
}
