package local

import (
	"bytes"
	"context"
	"errors"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/crowdstream/crowdstream/schemas"
	"github.com/crowdstream/crowdstream/state"
)

const tablePrefix = "t:"

func tableBucket(table string) []byte { return []byte(tablePrefix + table) }

func dropTables(root *bbolt.Bucket, tables []string) error {
	for _, table := range tables {
		if err := root.DeleteBucket(tableBucket(table)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
			return err
		}
	}
	return nil
}

// putEntries takes entries that are sorted by table and key.
func putEntries(root *bbolt.Bucket, entries []schemas.Entry) error {
	for run := range state.ByTable(entries) {
		if err := putTable(root, run); err != nil {
			return err
		}
	}
	return nil
}

func putTable(root *bbolt.Bucket, entries []schemas.Entry) error {
	name := tableBucket(entries[0].Table)
	table, err := root.CreateBucketIfNotExists(name)
	if err != nil {
		return err
	}
	filled := false
	for _, entry := range entries {
		if entry.Value == nil {
			err = table.Delete([]byte(entry.Key))
		} else {
			filled = true
			err = table.Put([]byte(entry.Key), entry.Value)
		}
		if err != nil {
			return err
		}
	}
	if !filled && isEmpty(table) {
		return root.DeleteBucket(name)
	}
	return nil
}

func isEmpty(table *bbolt.Bucket) bool {
	first, _ := table.Cursor().First()
	return first == nil
}

func (s *shard) Owned(owner string) state.Tables {
	return &shard{db: s.db, name: s.name, reader: owner}
}

func (s *shard) TableNames(context.Context) (names []string, err error) {
	err = s.view(func(root *bbolt.Bucket) {
		prefix, cursor := []byte(tablePrefix), root.Cursor()
		for name, _ := cursor.Seek(prefix); bytes.HasPrefix(name, prefix); name, _ = cursor.Next() {
			if !isEmpty(root.Bucket(name)) { // format 1 kept emptied tables
				names = append(names, string(name[len(prefix):]))
			}
		}
	})
	return names, err
}

func (s *shard) Get(table string, keys []string) ([][]byte, error) {
	lookups := []schemas.Lookup{{Table: table, Keys: keys}}
	err := s.GetAll(lookups)
	return lookups[0].Values, err
}

func (s *shard) GetAll(lookups []schemas.Lookup) error {
	for i := range lookups {
		lookups[i].Values = make([][]byte, len(lookups[i].Keys))
	}
	return s.view(func(root *bbolt.Bucket) {
		for _, lookup := range lookups {
			table := root.Bucket(tableBucket(lookup.Table))
			if table == nil {
				continue
			}
			for i, key := range lookup.Keys {
				lookup.Values[i] = bytes.Clone(table.Get([]byte(key)))
			}
		}
	})
}

func (s *shard) Scan(table, cursor string, limit int) (page []schemas.Entry, next string, err error) {
	err = s.view(func(root *bbolt.Bucket) {
		bucket := root.Bucket(tableBucket(table))
		if bucket == nil {
			return
		}
		entries := bucket.Cursor()
		key, value := entries.Seek([]byte(cursor))
		for ; key != nil && len(page) < max(limit, 1); key, value = entries.Next() {
			page = append(page, schemas.Entry{Table: table, Key: string(key), Value: bytes.Clone(value)})
		}
		next = string(key)
	})
	return page, next, err
}
