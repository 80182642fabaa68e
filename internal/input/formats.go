package input

import "github.com/crowdstream/crowdstream/schemas"

// format describes one platform's export, or crowdstream's own layout.
type format struct {
	name string
	// signature lists the columns that only this platform's files all have.
	signature []string
	// fields names the column of each event field. For a platform, a second name is read in
	// the rows where the first column is empty.
	fields map[string]aliases
	// skip lists, by column, the values of rows that don't count.
	skip      map[string][]string
	dateOrder string
	// unitOf gives the unit of a view's column, in seconds, or zero for a count.
	unitOf func(field, column string) float64

	// A question's column is answerPrefix and its name. Its gold, if any, has goldPrefix or
	// goldSuffix instead.
	answerPrefix, goldPrefix, goldSuffix string
	// jobNamesColumns says that nothing marks the questions' columns. They are among those
	// that are not in metadata and don't start with an underscore.
	jobNamesColumns bool
	metadata        []string
	// separator comes between the choices of one answer.
	separator string
	// namesQuestion puts the question in the project's name even if it is the only one.
	namesQuestion bool
	// nested reads the answers from JSON inside a row. It gets the cells of nestedColumns.
	nested        func(l *labelReader, cells []string) error
	nestedColumns []string
}

var labelFormats = []*format{
	{
		name:      "MTurk batch",
		signature: []string{"HITId", "WorkerId", "AssignmentId"},
		fields:    map[string]aliases{"task": {"HITId"}, "worker": {"WorkerId"}, "id": {"AssignmentId"}, "time": {"SubmitTime"}},
		skip:      map[string][]string{"AssignmentStatus": {"Rejected"}},
		dateOrder: "mdy", answerPrefix: "Answer.", separator: "|",
	},
	{
		// An assignment is a page of several tasks, so its id is not an answer's.
		name:      "Toloka",
		signature: []string{"ASSIGNMENT:worker_id"},
		fields: map[string]aliases{
			"task": {"ASSIGNMENT:task_id"}, "worker": {"ASSIGNMENT:worker_id"}, "time": {"ASSIGNMENT:started"},
		},
		skip:         map[string][]string{"ASSIGNMENT:status": {"REJECTED", "EXPIRED", "SKIPPED", "ACTIVE"}},
		answerPrefix: "OUTPUT:", goldPrefix: "GOLDEN:",
	},
	{
		name:      "Appen",
		signature: []string{"_unit_id", "_worker_id", "_created_at"},
		fields:    map[string]aliases{"task": {"_unit_id"}, "worker": {"_worker_id"}, "id": {"_id"}, "time": {"_created_at"}},
		skip:      map[string][]string{"_tainted": {"true", "1"}},
		metadata:  []string{"_tainted", "_trust", "_started_at", "_golden", "_missed", "_channel", "_country", "_region", "_city", "_ip"},
		dateOrder: "mdy", jobNamesColumns: true, goldSuffix: "_gold", separator: "\n",
	},
	{
		name:      "Zooniverse",
		signature: []string{"classification_id", "subject_ids", "annotations"},
		fields: map[string]aliases{
			"task": {"subject_ids"}, "worker": {"user_name"}, "id": {"classification_id"}, "time": {"created_at"}, "project": {"workflow_id"},
		},
		nested: (*labelReader).readZooniverse, nestedColumns: []string{"annotations"},
	},
	{
		name:      "Prodigy",
		signature: []string{"_input_hash", "answer"},
		fields:    map[string]aliases{"task": {"_input_hash"}, "worker": {"_annotator_id", "_session_id"}, "time": {"_timestamp"}},
		skip:      map[string][]string{"answer": {"ignore"}},
		nested:    (*labelReader).readProdigy, nestedColumns: []string{"answer", "accept", "options", "label", "config", "spans"},
	},
	{
		name:      "Label Studio webhooks",
		signature: []string{"action", "project", "annotation"},
		nested:    (*labelReader).readWebhook, nestedColumns: webhookMembers,
	},
	{
		name:      "Label Studio",
		signature: []string{"id", "data", "annotations"},
		fields:    map[string]aliases{"task": {"id"}, "project": {"project"}},
		nested:    (*labelReader).readLabelStudioTask, nestedColumns: []string{"annotations"},
	},
	{
		name:      "Label Studio JSON-MIN or CSV",
		signature: []string{"id", "annotator", "annotation_id"},
		fields: map[string]aliases{
			"task": {"id"}, "worker": {"annotator"}, "id": {"annotation_id"}, "time": {"updated_at", "created_at"},
		},
		metadata:        []string{"created_at", "lead_time", "agreement"},
		jobNamesColumns: true, namesQuestion: true,
	},
	plainLabels,
}

var plainLabels = &format{
	name: "labels",
	fields: map[string]aliases{
		"task": {
			"task", "task_id", "item item_id unit_id example_id instance_id sample_id subject_id doc_id document_id image_id HITId",
			"example instance sample subject document image", "question_id", "question", "id",
		},
		"worker": {
			"worker", "worker_id", "annotator_id rater_id labeler_id labeller_id coder_id judge_id reviewer_id contributor_id",
			"annotator rater labeler labeller coder judge reviewer contributor", "user_id", "user username",
		},
		"label":    {"label", "answer response annotation class labels", "rating vote judgment judgement choice category"},
		"time":     {"time", "timestamp", "updated_at", "submitted_at", "created_at"},
		"question": {"question", "question_id"},
		"project":  {"project"}, "id": {"id"}, "group": {"group"}, "kind": {"kind"}, "settings": {"settings"},
	},
}

// truthAliases name a column of known answers, which is never taken for a worker's.
var truthAliases = aliases{"gold truth gold_label true_label ground_truth golden correct_answer"}

var viewFormats = func() (formats []*format) {
	for _, layout := range schemas.ViewLayouts {
		formats = append(formats, &format{name: layout.Name, signature: layout.Signature, fields: layout.Fields, unitOf: layout.UnitOf})
	}
	return formats
}()

// recognise returns the first format whose signature the header has. The last has none.
func recognise(header *names, formats []*format) *format {
	for _, format := range formats {
		if header.hasAll(format.signature) {
			return format
		}
	}
	return nil
}

// fallback returns a platform's second column for a field, once the first has been taken.
func (f *format) fallback(header *names, field string, namedByFlag bool) int {
	if found := header.find(f.fields[field]); len(found) > 0 && len(f.signature) > 0 && !namedByFlag {
		return found[0]
	}
	return absent
}
