package broker

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/internal/disk"
)

// minGrowth is the weight of writes that is never worth a cleaning of its own.
const minGrowth = 256 << 20

// writes follows the requests that change the folder, each before its client has the reply. It
// syncs the folders in which kfake made files, and tells when the log has doubled.
type writes struct {
	dir     string
	doubled chan struct{}

	mutex sync.Mutex
	// newest is the last segment of each partition's folder when that was synced.
	newest map[string]int64
	// open is by transactional id.
	open map[string]*transaction
	// weight has been written since the server started, with kept already there.
	weight, kept int64
}

type transaction struct {
	epoch   int16
	folders map[string]bool
	begun   []*kmsg.AddPartitionsToTxnRequest
}

func newWrites(dir string) *writes {
	return &writes{dir: dir, doubled: make(chan struct{}, 1), newest: map[string]int64{}, open: map[string]*transaction{}}
}

func (w *writes) note(s *server, request kmsg.Request) error {
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		return w.produced(s, request)
	case *kmsg.AddPartitionsToTxnRequest:
		w.began(request)
	case *kmsg.EndTxnRequest:
		return w.ended(request)
	case *kmsg.CreateTopicsRequest, *kmsg.DeleteTopicsRequest:
		w.mutex.Lock()
		clear(w.newest)
		w.mutex.Unlock()
		return disk.SyncFolder(w.dir)
	case *kmsg.InitProducerIDRequest:
		if request.TransactionalID == nil {
			return nil
		}
		w.mutex.Lock()
		delete(w.open, *request.TransactionalID)
		w.mutex.Unlock()
		return disk.SyncFolder(w.dir)
	case *kmsg.CreatePartitionsRequest, *kmsg.AlterConfigsRequest, *kmsg.IncrementalAlterConfigsRequest, *kmsg.OffsetCommitRequest:
		return disk.SyncFolder(w.dir)
	}
	return nil
}

func (w *writes) produced(s *server, request *kmsg.ProduceRequest) error {
	var folders []string
	var size int64
	for _, topic := range request.Topics {
		if topic.Topic == "" {
			info := s.topicOf(&topic)
			if info == nil {
				continue
			}
			topic.Topic = info.Topic
		}
		for _, partition := range topic.Partitions {
			folders = append(folders, folderOf(w.dir, topic.Topic, partition.Partition))
			size += int64(len(partition.Records))
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if request.TransactionID != nil {
		for _, folder := range folders {
			w.transaction(*request.TransactionID).folders[folder] = true
		}
	}
	return w.appended(folders, size)
}

func (w *writes) transaction(id string) *transaction {
	if w.open[id] == nil {
		w.open[id] = &transaction{folders: map[string]bool{}}
	}
	return w.open[id]
}

func (w *writes) began(request *kmsg.AddPartitionsToTxnRequest) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	t := w.transaction(request.TransactionalID)
	t.epoch = max(t.epoch, request.ProducerEpoch)
	t.begun = append(t.begun, request)
}

func (w *writes) ended(request *kmsg.EndTxnRequest) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	t := w.transaction(request.TransactionalID)
	if request.ProducerEpoch >= t.epoch { // a fenced producer ends nothing
		delete(w.open, request.TransactionalID)
	}
	return w.appended(slices.Collect(maps.Keys(t.folders)), 0)
}

// appended takes note of one batch in each folder. It needs the mutex.
func (w *writes) appended(folders []string, size int64) error {
	w.weight += size + batchWeight*int64(len(folders))
	if w.weight > max(w.kept, minGrowth) {
		select {
		case w.doubled <- struct{}{}:
		default:
		}
	}
	for _, folder := range folders {
		bases, err := segmentBases(folder)
		if err != nil {
			return err
		}
		synced, known := w.newest[folder]
		if len(bases) == 0 || known && synced == bases[len(bases)-1] {
			continue
		}
		for _, changed := range []string{folder, filepath.Dir(folder), w.dir} {
			if err := disk.SyncFolder(changed); ignoreMissing(err) != nil {
				return err
			}
		}
		w.newest[folder] = bases[len(bases)-1]
	}
	return nil
}

func (w *writes) any() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.weight > 0
}

// resume starts the count again for a new server. Of an open transaction kfake restores only
// the partitions that have records, so the others are added again.
func (w *writes) resume(s *server, kept int64) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.weight = 0
	w.kept = kept
	select {
	case <-w.doubled:
	default:
	}
	r := relay{pipe: s.dial()}
	defer r.hangUp()
	for _, t := range w.open {
		for _, request := range t.begun {
			if err := r.roundTrip(kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)); err != nil {
				return err
			}
		}
	}
	return disk.SyncFolder(w.dir)
}
