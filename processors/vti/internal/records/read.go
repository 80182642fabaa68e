package records

import (
	"cmp"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/vti/internal/answers"
	"github.com/crowdstream/crowdstream/processors/vti/internal/model"
	"github.com/crowdstream/crowdstream/processors/vti/internal/wire"
	"github.com/crowdstream/crowdstream/schemas"
)

// Part is what a shard says of a project as a whole.
type Part struct {
	Header
	Catalog answers.Catalog
	// Encoded are the two entries as they are stored.
	EncodedHeader, EncodedCatalog []byte
}

// ForModel returns the part as the model takes it.
func (p *Part) ForModel() model.Part { return model.Part{Catalog: &p.Catalog, Totals: &p.Totals} }

// ReadParts returns a shard's part of each project, or nil where it has none.
func ReadParts(archive processors.Archive, projects []string) ([]*Part, error) {
	parts := make([]*Part, len(projects))
	if len(projects) == 0 {
		return parts, nil
	}
	lookups := []schemas.Lookup{{Table: Headers, Keys: projects}, {Table: Catalogs, Keys: projects}}
	if err := processors.GetAll(archive, lookups); err != nil {
		return nil, err
	}
	for i, project := range projects {
		if lookups[0].Values[i] == nil {
			continue
		}
		part := &Part{EncodedHeader: lookups[0].Values[i], EncodedCatalog: lookups[1].Values[i]}
		var err error
		part.Catalog, err = DecodeCatalog(part.EncodedCatalog)
		if err := cmp.Or(EntryError(Catalogs, project, err), EntryError(Headers, project, part.Decode(part.EncodedHeader))); err != nil {
			return nil, err
		}
		parts[i] = part
	}
	return parts, nil
}

// Scan visits each entry of a table at least once, and says which one an error is about.
func Scan(archive processors.Archive, table string, visit func(key string, value []byte) error) error {
	return processors.ScanAll(archive, table, func(key string, value []byte) error {
		return EntryError(table, key, visit(key, value))
	})
}

// ScanOnce is Scan for a visitor that must see each entry only once.
func ScanOnce(archive processors.Archive, table string, visit func(key string, value []byte) error) error {
	seen := map[string]struct{}{}
	return Scan(archive, table, func(key string, value []byte) error {
		if _, again := seen[key]; again {
			return nil
		}
		seen[key] = struct{}{}
		return visit(key, value)
	})
}

// ReadOrders returns a shard's orders.
func ReadOrders(archive processors.Archive) (answers.Orders, error) {
	orders := answers.Orders{Registers: map[uint64]answers.Register{}}
	return orders, Scan(archive, Orders, func(key string, value []byte) error {
		hash, keyErr := ParseOrderKey(key)
		register, err := DecodeRegister(value)
		orders.Registers[hash] = register
		return cmp.Or(keyErr, err)
	})
}

// ScanWorkers visits each stored sum or change of a project's workers on a shard. The journal
// comes first, so that a worker who moves from it meanwhile is seen at least once.
func ScanWorkers(archive processors.Archive, project string, header *Header, visit func(worker string, sum []byte) error) error {
	tables := TablesOf(project)
	if header.Journal > 0 {
		err := ScanOnce(archive, tables.Journal, func(_ string, entry []byte) error { return ReadChanges(entry, visit) })
		if err != nil {
			return err
		}
	}
	return ScanOnce(archive, tables.Workers, visit)
}

// ReadProjects returns the projects that a shard has a part of.
func ReadProjects(archive processors.Archive) (projects []string, err error) {
	err = ScanOnce(archive, Headers, func(project string, _ []byte) error {
		projects = append(projects, project)
		return nil
	})
	return projects, err
}

// ScanVerdicts visits the results of the project's workers that are at home on a shard, each once.
func ScanVerdicts(archive processors.Archive, project string, visit func(worker string, result *model.WorkerResult)) error {
	return ScanOnce(archive, TablesOf(project).Verdicts, func(worker string, value []byte) error {
		result, err := DecodeVerdict(value)
		if err == nil {
			visit(worker, &result)
		}
		return err
	})
}

// ReadRepublishBelow returns the version that every result of a shard must reach.
func ReadRepublishBelow(archive processors.Archive) (int64, error) {
	stored, err := archive.Get(Republish, []string{RepublishKey})
	if err != nil || stored[0] == nil {
		return 0, err
	}
	r := wire.NewReader(stored[0])
	below := r.Int()
	return below, EntryError(Republish, RepublishKey, r.End())
}

// ReadSomeOrders adds the orders with those hashes.
func ReadSomeOrders(archive processors.Archive, hashes []uint64, to *answers.Orders) error {
	keys := make([]string, len(hashes))
	for i, hash := range hashes {
		keys[i] = OrderKey(hash)
	}
	stored, err := archive.Get(Orders, keys)
	if to.Registers == nil {
		to.Registers = map[uint64]answers.Register{}
	}
	for i := 0; i < len(stored) && err == nil; i++ {
		if stored[i] != nil {
			to.Registers[hashes[i]], err = DecodeRegister(stored[i])
			err = EntryError(Orders, keys[i], err)
		}
	}
	return err
}
