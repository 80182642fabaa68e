package processors

import "github.com/crowdstream/crowdstream/schemas"

// Archive reads one shard's committed entries. It is safe for concurrent use.
type Archive interface {
	// Get returns the value of each key, or nil where there is none.
	Get(table string, keys []string) ([][]byte, error)
	// Scan returns a page of about limit entries, in no set order, and the next cursor.
	// The first cursor and the last are empty. An entry that is there throughout a scan
	// comes at least once.
	Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error)
}

// MultiGetter is an archive that can read several tables in one round trip.
type MultiGetter interface {
	GetAll(lookups []schemas.Lookup) error
}

// GetAll fills in the lookups' values.
func GetAll(archive Archive, lookups []schemas.Lookup) (err error) {
	if multi, ok := archive.(MultiGetter); ok && len(lookups) > 1 {
		return multi.GetAll(lookups)
	}
	for i := 0; i < len(lookups) && err == nil; i++ {
		lookups[i].Values, err = archive.Get(lookups[i].Table, lookups[i].Keys)
	}
	return err
}

// ScanAll visits every entry of a table at least once.
func ScanAll(archive Archive, table string, visit func(key string, value []byte) error) error {
	const pageSize = 4096
	for cursor := ""; ; {
		page, next, err := archive.Scan(table, cursor, pageSize)
		if err != nil {
			return err
		}
		for _, entry := range page {
			if err := visit(entry.Key, entry.Value); err != nil {
				return err
			}
		}
		if cursor = next; cursor == "" {
			return nil
		}
	}
}
