//go:build integration

package e2e

import (
	"strconv"
	"testing"

	"github.com/crowdstream/crowdstream/state/redis"
)

func init() {
	anyRedis = func(t *testing.T, database int) string {
		// Every fixture has the same name, so each needs a database of its own.
		url := setting(t, "TEST_REDIS_URL") + "/" + strconv.Itoa(database)
		store, err := redis.Open(t.Context(), redis.Config{URL: url}, fixtureName)
		must(t, err)
		defer store.Close()
		must(t, store.Clear(t.Context()))
		return url
	}
}
