package repeats

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/schemas"
)

// format1Table holds pages of little-endian uint64s: a count, and then hashes.
const format1Table = "sessions"

// format1Sessions are the latest views that format 1 saw. It hashed only the session and the
// user, so they cannot be given today's names. They are kept for as long as it would have kept
// them: until as many views again have come.
type format1Sessions struct {
	hashes viewSet
	pages  []string
}

func (f *format1Sessions) load(archive processors.Archive) error {
	err := processors.ScanAll(archive, format1Table, func(key string, value []byte) error {
		if len(value)%8 != 0 || len(value) < 16 {
			return damaged(format1Table, key)
		}
		for hash := range slices.Chunk(value[8:], 8) {
			f.hashes.add(seenView{name: binary.LittleEndian.Uint64(hash)})
		}
		f.pages = append(f.pages, strings.Clone(key))
		return nil
	})
	slices.Sort(f.pages)
	f.pages = slices.Compact(f.pages)
	return err
}

func (f *format1Sessions) has(event *schemas.Session) bool {
	if f.hashes.size == 0 || event.ID == "" {
		return false
	}
	hash := xxhash.Sum64String(event.ID) ^ bits.RotateLeft64(xxhash.Sum64String(event.User), 31)
	_, found := f.hashes.find(max(hash, 1))
	return found
}

func (f *format1Sessions) expire(viewsSince uint64, out *processors.Effects) {
	const leastKept = 125_000
	if viewsSince < uint64(max(f.hashes.size, leastKept)) {
		return
	}
	for _, key := range f.pages {
		out.Entries = append(out.Entries, schemas.Entry{Table: format1Table, Key: key})
	}
	*f = format1Sessions{}
}

// rewriteFormat1 copies an old shard's pages to every new shard that may get one of its users,
// since the hashes do not say whose they are. A page's key is its hash, so that copies meet again.
func rewriteFormat1(job processors.Rewrite, old int) error {
	stride := int(new(big.Int).GCD(nil, nil, big.NewInt(int64(len(job.From))), big.NewInt(int64(job.Shards))).Int64())
	var pages []schemas.Entry
	err := processors.ScanAll(job.From[old], format1Table, func(_ string, value []byte) error {
		key := strconv.FormatUint(xxhash.Sum64(value), 16)
		pages = append(pages, schemas.Entry{Table: format1Table, Key: key, Value: value})
		return nil
	})
	for shard := old % stride; shard < job.Shards && len(pages) > 0 && err == nil; shard += stride {
		err = job.Write(shard, pages)
	}
	return err
}
