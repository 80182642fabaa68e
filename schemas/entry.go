package schemas

// Entry is one stored entity, such as a task or a video: a field of a Redis hash.
type Entry struct {
	// Table names the hash within its shard.
	Table string
	// Key is never empty.
	Key string
	// Value is nil to delete the entry, and otherwise not empty.
	Value []byte
}

// Lookup asks for some entries of one table.
type Lookup struct {
	Table string
	Keys  []string
	// Values receives the value of each key, or nil where there is none.
	Values [][]byte
}
