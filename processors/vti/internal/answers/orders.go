package answers

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/schemas"
)

// Orders holds the events that are about many answers: bans, erasures, retractions by id and
// projects' deletions. An order may overtake the answers it concerns, so it stays for good,
// under a hash. The zero value is empty.
type Orders struct {
	Registers map[uint64]Register
	// Changed lists the keys to store, for the owner to clear.
	Changed map[uint64]bool
}

// Add records a claim, and reports whether it is news.
func (o *Orders) Add(key uint64, claim Claim) bool {
	register := o.Registers[key]
	if !register.Add(claim) {
		return false
	}
	if o.Registers == nil {
		o.Registers = map[uint64]Register{}
	}
	if o.Changed == nil {
		o.Changed = map[uint64]bool{}
	}
	o.Registers[key] = register
	o.Changed[key] = true
	return !register.repeats(claim)
}

// addAfter is Add for a claim that a project's deletions can reach. It repeats no copy that they have deleted.
func (o *Orders) addAfter(deletions Register, key uint64, claim Claim) bool {
	deletedCopy := func(held Claim) bool {
		return held.matches(claim.Origin) && sameValue(held, claim) && deletions.deletes(held.Origin)
	}
	if held := o.Registers[key]; !deletions.deletes(claim.Origin) && slices.ContainsFunc(held, deletedCopy) {
		o.Registers[key] = slices.DeleteFunc(slices.Clone(held), deletedCopy)
	}
	return o.Add(key, claim)
}

// BansKey is the key of the bans and unbans of the worker with that salted hash.
func BansKey(worker uint64) uint64 { return Mix(worker, 1) }

// ErasuresKey is the key of the erasures of the worker with that salted hash.
func ErasuresKey(worker uint64) uint64 { return Mix(worker, 2) }

func deletionsKey(project string) uint64 { return Mix(Hash(project), 3) }

// SaltsKey is the key of a project's salts, of which the first is in use and the rest made hashes
// that still hold. Only state from format 1 has them. Otherwise the key itself is the one salt.
func SaltsKey(project string) uint64 { return Mix(Hash(project), 4) }

// Salt returns the claim that holds a salt.
func Salt(salt uint64) Claim { return Claim{Origin: Origin{ID: salt}, Value: "salt"} }

// ProjectKeys lists the orders that NewProject reads.
func ProjectKeys(project string) []uint64 { return []uint64{SaltsKey(project), deletionsKey(project)} }

// WorkerKeys lists the further orders that Banned reads.
func (p *Project) WorkerKeys(worker string) []uint64 {
	return []uint64{BansKey(p.hashOf(worker)), ErasuresKey(p.hashOf(worker))}
}

// retractionKey takes the hashes of an id, of a project or worker, and of a task or none.
func retractionKey(id, scope, task uint64) uint64 { return Mix(Mix(id, scope), task) }

// saltedHash is all that is kept of an erased worker's name.
func saltedHash(salt uint64, worker string) uint64 {
	sum := sha256.Sum256(append(binary.LittleEndian.AppendUint64(make([]byte, 0, 64), salt), worker...))
	return binary.LittleEndian.Uint64(sum[:])
}

// IsAnswer reports whether the event is for Project.Read, and not an order.
func IsAnswer(event *schemas.Label) bool {
	switch event.Kind {
	case schemas.KindLabel, schemas.KindGold:
		return true
	case schemas.KindRetract:
		return event.Task != "" && event.Worker != ""
	case schemas.KindDelete:
		return event.Task != ""
	default:
		return false
	}
}

// Retract records a retraction by id. It reaches the event's project, and the projects of that
// job's questions. Each is deleted on its own, so it may be news to only some.
func (o *Orders) Retract(event *schemas.Label) {
	key, claim := retractionOf(event)
	o.addAfter(o.Registers[deletionsKey(event.Project)], key, claim)
}

// IsNews reports whether a retraction that Retract has recorded is news to this project.
func (p *Project) IsNews(retraction *schemas.Label) bool {
	key, claim := retractionOf(retraction)
	spared := p.orders.Registers[key].after(p.deletions)
	return slices.Contains(spared, claim) && !spared.repeats(claim)
}

func retractionOf(event *schemas.Label) (key uint64, claim Claim) {
	return retractionKey(Hash(event.ID), Hash(event.Project), Hash(event.Task)), Claim{Origin: OriginAt(event.Timing, "")}
}

// Order records settings, a ban, an unban, an erasure or the project's deletion, and reports
// whether it is news. If so, the project's tasks must be resolved again.
func (p *Project) Order(event *schemas.Label) bool {
	origin := OriginAt(event.Timing, event.ID)
	switch event.Kind {
	case schemas.KindSettings:
		encoded, _ := json.Marshal(event.Settings) // valid settings hold only text and finite numbers
		claim := Claim{Origin: origin, Value: string(encoded)}
		if p.deletions.deletes(origin) || !p.Catalog.Settings.Add(claim) {
			return false
		}
		p.Catalog.Changed = true
		return p.declare()
	case schemas.KindDelete:
		return p.delete(Origin{Stamp: origin.arrival()})
	case schemas.KindErase:
		p.sanctions = p.sanctions[:0]
		return p.orders.Add(ErasuresKey(p.hashOf(event.Worker)), lasting(origin))
	default:
		p.sanctions = p.sanctions[:0]
		return p.orders.addAfter(p.deletions, BansKey(p.hashOf(event.Worker)), Claim{Origin: origin, Value: event.Kind.String()})
	}
}

// lasting returns a claim that no later one replaces. The order of erasures and deletions tells what
// each found, and of two in one instant, each wins the ties in the other's partition.
func lasting(origin Origin) Claim {
	if origin.named() {
		return Claim{Origin: origin}
	}
	return Claim{Origin: origin, Value: strconv.FormatUint(origin.Stamp.Order, 36)}
}

func (p *Project) delete(deletion Origin) bool {
	if !p.orders.Add(deletionsKey(p.Name), lasting(deletion)) {
		return false
	}
	p.deletions = p.orders.Registers[deletionsKey(p.Name)].lastInstant()
	p.sanctions = p.sanctions[:0]
	p.Catalog.Settings = p.Catalog.Settings.after(p.deletions)
	for i := range p.Catalog.Classes {
		if class := &p.Catalog.Classes[i]; class.Key != "" && deletion.deletes(Origin{Stamp: class.First}) {
			class.First = Unseen
		}
	}
	p.Catalog.Changed = true
	p.declare()
	return true
}

// sanction is what the orders say about one worker.
type sanction struct {
	erasures Register
	banned   bool
}

func (p *Project) hashOf(worker string) uint64 { return saltedHash(p.salts[0], worker) }

func (p *Project) sanctionOf(worker string) sanction {
	hash := p.hashOf(worker)
	erasures := p.orders.Registers[ErasuresKey(hash)]
	ban, _ := p.orders.Registers[BansKey(hash)].after(p.deletions).Winner()
	lifted := erasures.any(func(erasure Origin) bool { return erasure.erases(ban.Origin) })
	return sanction{erasures: erasures, banned: ban.Value == schemas.KindBan.String() && !lifted}
}

// Banned reports whether the worker is banned now.
func (p *Project) Banned(worker string) bool {
	return len(p.orders.Registers) > 0 && p.sanctionOf(worker).banned
}
