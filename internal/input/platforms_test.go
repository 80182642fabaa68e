package input

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestEachPlatformIsRecognised(t *testing.T) {
	for _, c := range []struct{ file, format, first, time, says string }{
		{"mturk.csv", "MTurk batch", "H1 W1 cat", "2019-02-19T20:11:01Z", "AssignmentStatus is Rejected (line 11)"},
		{"toloka.tsv", "Toloka", "t1 w1 cat; gold t1 cat; t1 w2 cat", "2024-02-05T10:01:00Z", "status is EXPIRED (line 20)"},
		{"appen.csv", "Appen", "101 1 cat", "2019-03-11T09:01:00Z", "_tainted is true (line 11)"},
		{"zooniverse.csv", "Zooniverse", "7:T0/501 volunteer1 dog", "2020-05-01T10:00:00Z", "used 10 rows"},
		{"prodigy.jsonl", "Prodigy", "-399 animals-w1 cat", "2023-11-14T22:13:31Z", "answer is ignore (line 10)"},
		{"label-studio.json", "Label Studio", "2:animal/1 1 cat", "2025-01-01T10:01:01Z", "cancelled"},
		{"label-studio-webhook.jsonl", "Label Studio webhooks", "2:animal/1 1 dog; 2/retract 1", "2025-01-01T09:00:00Z", "used 4 rows"},
		{"wide.csv", "wide table", "t1 annotator_1 cat", "1970-01-01T00:00:00Z", "used 3 rows (9 events)"},
	} {
		got := readWith(Labels, testdata(t, c.file), LabelFlags{})
		require.NoError(t, got.err, c.file)
		assert.Equal(t, c.format, got.report.Format)
		assert.Zero(t, got.report.Malformed, got.printed)
		assert.Contains(t, got.printed, c.says)
		assert.Equal(t, c.first, brief(got.events[:strings.Count(c.first, ";")+1]))
		assert.Equal(t, c.time, time.UnixMicro(got.events[0].Stamp.Micros).UTC().Format(time.RFC3339), c.file)
	}
}

func quoted(json string) string { return `"` + strings.ReplaceAll(json, `"`, `""`) + `"` }

func TestPlatformQuirks(t *testing.T) {
	const (
		mturk      = "HITId,WorkerId,AssignmentId,"
		appen      = "_unit_id,_worker_id,_created_at,"
		zooniverse = "classification_id,user_name,subject_ids,annotations\n1,w,t,"
		studio     = `[{"id":1,"data":{},"annotations":[{"id":5,"completed_by":9,"ground_truth":%t,"result":[%s]}]}]`
	)
	singles := manyRows(mturk+"Answer.x\n", sampleRows, func(i int) string { return fmt.Sprint(i, ",w,", i, ",a") })
	checkLabels(t, []labelCase{
		{name: "questions and comments", content: mturk + "Answer.age,Answer.sex,Answer.comment\nh,w,1,old,f,thanks\n", want: "age/h w old; sex/h w f", says: `"comment" is free text`},
		{name: "one question of several", content: mturk + "Answer.age,Answer.sex\nh,w,1,old,f\n", flags: LabelFlags{LabelColumn: []string{"sex"}}, want: "h w f"},
		{name: "check boxes", content: mturk + "Answer.x\nh,v,1,a\nh,w,2,a|b\n", want: "h v [a]; h w [a+b]"},
		{name: "check boxes, late", content: singles + "h,w,2,a|b\n", says: `pass --multi-label "x"`},
		{name: "crowd form", content: mturk + "Answer.taskAnswers\nh,w,1," + quoted(`[{"animal":{"label":"cat"}}]`), want: "animal.label/h w cat"},
		{name: "lines in a cell", content: appen + "x,x_gold,url\n1,1,,\"a\r\nb\",a,u\n1,2,,b,a,u\n", want: "1 1 [a+b]; gold 1 [a]; 1 2 [b]"},
		{name: "no gold column", content: appen + "url,x\n1,1,,u,a\n1,2,,u,b\n", want: "1 1 a; 1 2 b", says: `not used: "url"`},
		{name: "nothing to go by", content: appen + "url,x\n1,1,,u,a\n", says: "pass --label-column"},
		{name: "Zooniverse tasks", want: "T0/t w a; T1/t w [a+b]; T4/t w c; T5/t w LION", says: "a drawing", content: zooniverse + quoted(
			`[{"task":"T0","value":"a"},{"task":"T1","value":["a","b"]},{"task":"T2","value":[{"x":1}]},`+
				`{"task":"T3","value":[{"task":"T4","value":"c"}]},{"task":"T5","value":[{"choice":"LION"}]},{"task":"T6","value":null}]`)},
		{name: "Prodigy, binary", content: `{"_input_hash":1,"_session_id":"w","label":"SPAM","answer":"reject"}`, want: "SPAM/1 w reject"},
		{name: "Prodigy, multiple", content: `{"_input_hash":1,"_annotator_id":"w","accept":[],"answer":"accept","config":{"choice_style":"multiple"}}`, want: "1 w []"},
		{name: "Label Studio types", want: "stars/1 9 4; tree/1 9 a > b", says: "a drawing", content: fmt.Sprintf(studio, false,
			`{"from_name":"stars","value":{"rating":4}},{"from_name":"tree","value":{"taxonomy":[["a","b"]]}},`+
				`{"from_name":"why","value":{"text":["so"]}},{"from_name":"box","value":{"x":1,"choices":["a"]}}`)},
		{name: "Label Studio ground truth", content: fmt.Sprintf(studio, true, `{"from_name":"q","value":{"choices":["a"]}}`), want: "q/1 9 a; q/gold 1 a"},
		{name: "unknown question", content: testdata(t, "label-studio.json"), flags: LabelFlags{LabelColumn: []string{"x"}}, says: `which are "animal"`},
		{name: "JSON-MIN", flags: LabelFlags{Project: "2"}, want: "2:q/1 1 [a]; 2:q/1 2 [a+b]", content: `[` +
			`{"id":1,"image":"u","q":"a","annotator":1,"annotation_id":1,"lead_time":1},` +
			`{"id":1,"image":"u","q":{"choices":["a","b"]},"annotator":2,"annotation_id":2,"lead_time":2}]`},
	})
}

func TestWebhooksAndABackfillNameAnswersAlike(t *testing.T) {
	var live []schemas.Label
	for line := range strings.Lines(testdata(t, "label-studio-webhook.jsonl")) {
		body := []byte(line)
		hook, err := LabelStudioWebhook(body, "")
		require.NoError(t, err)
		clear(body)
		live = append(live, hook.Events...)
	}
	assert.Equal(t, schemas.Label{Kind: schemas.KindRetract, Project: "2", ID: "34"}, live[len(live)-1])
	export := readWith(Labels, testdata(t, "label-studio.json"), LabelFlags{})
	require.GreaterOrEqual(t, len(export.events), 9)
	for _, event := range export.events {
		event.Stamp.Order, event.Lead = 0, 0
		assert.Contains(t, live, event)
	}
}

func TestWebhookActions(t *testing.T) {
	const annotation = `"annotation":{"id":7,"task":1,"completed_by":3,"updated_at":"2025-01-01T09:00:00Z","was_cancelled":%t,` +
		`"result":[{"from_name":"q","value":{"choices":["a"]}}]}`
	answered, cancelled := fmt.Sprintf(annotation, false), fmt.Sprintf(annotation, true)
	for body, want := range map[string]string{
		`{"action":"ANNOTATION_CREATED",` + answered + `}`:  "p:q/1 3 a",
		`{"action":"ANNOTATION_UPDATED",` + answered + `}`:  "p/retract 1; p:q/1 3 a",
		`{"action":"ANNOTATION_CREATED",` + cancelled + `}`: "",
		`{"action":"ANNOTATION_UPDATED",` + cancelled + `}`: "p/retract 1",
		`{"action":"PROJECT_UPDATED"}`:                      "",
		`{"action":"ANNOTATION_CREATED","project":{"label_config":"<Choices name='q' choice='multiple'/>"},` + answered + `}`: "p:q/1 3 [a]",
	} {
		hook, err := LabelStudioWebhook([]byte(body), "p")
		require.NoError(t, err, body)
		assert.Equal(t, want, brief(hook.Events), body)
		answers := slices.ContainsFunc(hook.Events, func(e schemas.Label) bool { return e.Kind == schemas.KindLabel })
		assert.Equal(t, answers, len(hook.Skipped) == 0, body)
	}
	for _, body := range []string{`{"token":"secret"`, `{"token":"secret"}`, `{"action":"ANNOTATION_CREATED","token":"secret"}`} {
		_, err := LabelStudioWebhook([]byte(body), "")
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}
