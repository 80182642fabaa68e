package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crowdstream/crowdstream/internal/phrase"
	"github.com/crowdstream/crowdstream/schemas"
)

// answer is a class or a list of classes, as a row gives it.
type answer struct {
	kind    schemas.Kind
	class   string
	choices []string
	list    bool
	// multi says that the row itself shows that the question allows several choices.
	multi bool
}

// question is one project's worth of answers.
type question struct {
	questionKey
	project string
	// multi makes every answer a list.
	multi bool
	// leftOut is why the question's answers are skipped, if they are.
	leftOut error
	// gold holds the gold already sent for each task: a platform repeats it on every row.
	gold map[string]string
	// sample is the answers that the survey saw.
	sample []string
}

type questionKey struct{ job, name string }

// questions is what a labelReader knows of a file's questions.
type questions struct {
	byKey map[questionKey]*question
	last  *question
	// surveyed lists the questions of the sample, in order.
	surveyed  []*question
	surveying bool
	// loneQuestion is the name of the only question, which its project goes without.
	loneQuestion string
	// mixed lets a list pass in a question not known to allow several choices.
	mixed bool
}

// commentNames are what jobs call the box for remarks.
var commentNames = []string{"comment", "comments", "feedback", "note", "notes", "remarks"}

func (l *labelReader) questionFor(key questionKey) *question {
	if l.last != nil && l.last.questionKey == key {
		return l.last
	}
	if l.last = l.byKey[key]; l.last != nil {
		return l.last
	}
	key = questionKey{strings.Clone(key.job), strings.Clone(key.name)}
	q := &question{questionKey: key, project: schemas.QuestionProject(key.job, key.name)}
	q.multi = l.flags.Choices != "" || slices.Contains(l.flags.MultiLabel, cmp.Or(key.name, l.loneQuestion, "accept"))
	if l.format.nested != nil && len(l.flags.LabelColumn) > 0 && !slices.Contains(l.flags.LabelColumn, key.name) {
		q.leftOut = skip("not named by --label-column")
	}
	if l.byKey == nil {
		l.byKey = map[questionKey]*question{}
	}
	if l.byKey[key], l.last = q, q; l.surveying {
		l.surveyed = append(l.surveyed, q)
	}
	return q
}

// answer sends the current row's answer to a question.
func (l *labelReader) answer(name string, a answer) error {
	q := l.questionFor(questionKey{l.shared.Project, name})
	// A plain file says what it means. A platform writes one choice the same way whether or
	// not the question allows more.
	plain := l.format == plainLabels
	several := a.multi || len(a.choices) > 1
	switch {
	case q.leftOut != nil:
		return q.leftOut
	case l.surveying:
		q.multi = q.multi || (several && !plain && a.kind == schemas.KindLabel)
		if q.sample = append(q.sample, a.choices...); !a.list {
			q.sample = append(q.sample, a.class)
		}
		return nil
	case q.multi && !a.list:
		a.class, a.choices, a.list = "", []string{a.class}, true
	case q.multi || plain || !a.list || a.multi || (several && l.mixed):
	case len(a.choices) == 0:
		return errNoAnswer
	case !several:
		a.class, a.choices, a.list = a.choices[0], nil, false
	case a.kind == schemas.KindGold:
		return skip("gold that allows several classes")
	default:
		return stopf("the answer has several choices, and those before it were read as single; pass --multi-label %q",
			cmp.Or(name, l.loneQuestion, "accept"))
	}
	event := l.shared
	event.Project, event.Kind, event.Class, event.Choices, event.Multi = q.project, a.kind, a.class, a.choices, a.list
	if a.kind == schemas.KindGold && !plain {
		if !q.isNewGold(event.Task, a) {
			return nil
		}
		event.Worker, event.ID = "", ""
	}
	return l.emit(&event)
}

func (q *question) isNewGold(task string, a answer) bool {
	gold := a.class + strings.Join(a.choices, "\n")
	if q.gold[task] == gold {
		return false
	}
	if q.gold == nil {
		q.gold = map[string]string{}
	}
	q.gold[strings.Clone(task)] = strings.Clone(gold)
	return true
}

// survey reads the sample without sending anything, to learn which questions allow several
// choices and which are free text.
func (l *labelReader) survey() error {
	report := l.report
	l.report, l.surveying = &Report{}, true
	for i := range l.table.sample {
		if r := &l.table.sample[i]; r.fault == nil && !r.blank() {
			_ = l.convert(r) // the same error comes again when the row is read
		}
	}
	l.report, l.surveying = report, false
	wanted := slices.DeleteFunc(slices.Clone(l.surveyed), func(q *question) bool { return q.leftOut != nil })
	if len(wanted) == 0 && len(l.surveyed) > 0 {
		var names []string
		for _, q := range l.surveyed {
			names = append(names, q.name)
		}
		return fmt.Errorf("--label-column names none of the questions, which are %s", quoteAll(names))
	}
	return l.setAsideFreeText(wanted)
}

// setAsideFreeText leaves out a platform's free-text questions, as long as others remain.
func (l *labelReader) setAsideFreeText(wanted []*question) error {
	chosen := l.format == plainLabels || len(l.flags.LabelColumn) > 0
	const mentioned = 20
	var refusal error
	kept := 0
	for _, q := range wanted {
		isComment := !chosen && len(wanted) > 1 && slices.Contains(commentNames, schemas.LooseName(q.name))
		evidence := freeTextEvidence(q.sample)
		if q.sample = nil; !isComment && (evidence == "" || l.flags.ClassesDeclared || l.truth) {
			if kept++; q.multi && l.flags.Choices == "" && kept <= mentioned {
				l.report.notef("%s allows several choices", phrase.Quote(cmp.Or(q.name, l.loneQuestion, "the question")))
			}
			continue
		}
		q.leftOut = skip(phrase.Quote(q.name) + " is free text")
		refusal = fmt.Errorf("%s looks like free text, not classes: %s. Name the right column with --label-column, or declare the classes",
			phrase.Quote(cmp.Or(q.name, l.loneQuestion, "label")), cmp.Or(evidence, "it is named as a comment"))
		if chosen {
			return refusal
		}
	}
	if kept == 0 {
		return refusal
	}
	return nil
}

// freeTextEvidence says why answers cannot be classes, or returns nothing. Workers who choose
// from a list repeat each other; those who write sentences, or ids, don't.
func freeTextEvidence(answers []string) string {
	distinct, words := map[string]bool{}, 0
	for _, answer := range answers {
		distinct[answer] = true
		words += strings.Count(answer, " ") + 1
	}
	total := len(answers)
	sentences := total >= 8 && words >= 3*total && len(distinct)*10 >= total*9
	paragraphs := total >= 30 && words >= 5*total && len(distinct)*10 >= total*6
	if sentences || paragraphs || (total >= 500 && len(distinct)*100 >= total*97) {
		return fmt.Sprintf("%s of the first %s differ, such as %s", phrase.Grouped(len(distinct)), phrase.Count(total, "answer"), phrase.Quote(answers[0]))
	}
	return ""
}
