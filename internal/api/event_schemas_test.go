package api

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/internal/testkit"
	"github.com/crowdstream/crowdstream/schemas"
)

var update = flag.Bool("update", false, "rewrite schemas/json")

func schemaPath(name string) string { return "../../schemas/json/" + name + ".json" }

func TestPublishedSchemasAreCurrent(t *testing.T) {
	// A later release may add fields to a result.
	open := func(s *huma.Schema) *huma.Schema { s.AdditionalProperties = nil; return s }
	for name, schema := range map[string]*huma.Schema{
		"label": labelSchema(), "session": sessionSchema(),
		"task-result": open(inlineSchema[schemas.TaskResult]()), "worker-result": open(inlineSchema[schemas.WorkerResult]()),
		"model-update": open(inlineSchema[schemas.ModelUpdate]()), "engagement-score": open(inlineSchema[schemas.Score]()),
	} {
		schema.Title = "crowdstream " + strings.ReplaceAll(name, "-", " ")
		schema.Extensions = map[string]any{"$schema": "https://json-schema.org/draft/2020-12/schema"}
		want, err := json.MarshalIndent(schema, "", "  ")
		if require.NoError(t, err); *update {
			require.NoError(t, os.WriteFile(schemaPath(name), append(want, '\n'), 0o644))
		}
		if got, err := os.ReadFile(schemaPath(name)); err != nil || string(got) != string(want)+"\n" {
			t.Errorf("%s is out of date: run make docs", schemaPath(name))
		}
	}
}

// validator checks JSON against a published file.
func validator(t *testing.T, name string) func(text []byte) error {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath(name))
	require.NoError(t, err)
	return func(text []byte) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
		require.NoError(t, err)
		return schema.Validate(value)
	}
}

// Each field has values that it may take, and some that it may not wherever it is needed.
type fieldValues map[string]struct{ good, bad []string }

var (
	goodIDs, badIDs = []string{`"a"`, `"鳥/1"`, `7`, `-1.5`}, []string{`[]`, `{}`, `"` + strings.Repeat("x", schemas.MaxIDBytes+1) + `"`}
	goodTimes       = []string{`"2027-01-02T10:00:00Z"`, `"2027-01-02 10:00:00.5+01:00"`, `"2027-01-02"`, `1798884000`, `1798884000000`}
	badTimes        = []string{`"yesterday"`, `"01/02/2027"`, `-1`, `1e30`, `[]`}
	badMeasures     = []string{`"long"`, `[]`}
)

// agree checks that the schema and the decoder accept the same events, and that what the decoder
// writes back is valid.
func agree[E any, P schemas.Event[E]](t *testing.T, name string, fields fieldValues) {
	validate, accepted := validator(t, name), 0
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			object := map[string]json.RawMessage{}
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				if values, choice := fields[field], rapid.IntRange(0, 19).Draw(t, field); choice == 7 && values.bad != nil {
					object[field] = []byte(rapid.SampledFrom(values.bad).Draw(t, "bad"))
				} else if choice < 14 {
					object[field] = []byte(rapid.SampledFrom(values.good).Draw(t, "good"))
				}
			}
			text, _ := json.Marshal(object)
			event := P(new(E))
			decodeErr, schemaErr := event.DecodeJSON(text), validate(text)
			if (decodeErr == nil) != (schemaErr == nil) {
				t.Fatalf("%s\nDecodeJSON: %v\nschema: %v", text, decodeErr, schemaErr)
			}
			if decodeErr == nil {
				accepted++
				if err := validate(event.AppendJSON(nil)); err != nil {
					t.Fatalf("%s: %v", event.AppendJSON(nil), err)
				}
			}
		}
	})
	if accepted < 100 {
		t.Errorf("only %d events were valid", accepted)
	}
}

func TestEventSchemasAgreeWithDecodeJSON(t *testing.T) {
	agree[schemas.Label](t, "label", fieldValues{
		"kind":    {[]string{`"label"`, `"gold"`, `"retract"`, `"ban"`, `"unban"`, `"erase"`, `"settings"`, `"delete"`}, []string{`"vote"`, `1`}},
		"project": {goodIDs, badIDs}, "task": {goodIDs, badIDs}, "worker": {goodIDs, badIDs}, "id": {goodIDs, badIDs}, "group": {goodIDs, badIDs},
		"label": {[]string{`"cat"`, `3`, `true`, `[]`, `["a",2]`}, []string{`{}`, `[[]]`}},
		"time":  {goodTimes, badTimes}, "note": {[]string{`{"any":[1]}`}, nil},
		"settings": {
			[]string{`{}`, `{"classes":["a",2],"ordered":true,"min_labels":3}`, `{"per_class":{"a":{"target_confidence":0.9}}}`},
			[]string{`[]`, `{"clases":[]}`, `{"min_labels":1.5}`, `{"per_class":{"a":{"b":1}}}`},
		},
	})
	measure := struct{ good, bad []string }{[]string{`0`, `2.5`, `1e7`}, badMeasures}
	agree[schemas.Session](t, "session", fieldValues{
		"kind": {[]string{`"view"`, `"erase"`}, []string{`"label"`}}, "time": {goodTimes, badTimes},
		"session": {goodIDs, badIDs}, "user": {goodIDs, append(badIDs, `" "`)}, "video": {goodIDs, badIDs}, "context": {goodIDs, badIDs},
		"video_length_s": {[]string{`0.1`, `600`}, badMeasures},
		"played_s":       measure, "startup_delay_s": measure, "buffer_count": measure, "buffer_s": measure, "seek_count": measure,
	})
}

// The decoder ignores the range of a field that an event's kind does not use, so these stand apart.
func TestEventSchemasRefuseWhatIsOutOfRange(t *testing.T) {
	label, session := validator(t, "label"), validator(t, "session")
	for _, fields := range []string{
		`"label":" "`, `"label":[""]`, `"label":"` + strings.Repeat("x", schemas.MaxClassBytes+1) + `"`,
		`"kind":"settings","settings":{"target_confidence":1}`, `"kind":"settings","settings":{"max_labels":-1}`,
	} {
		if text := []byte(`{"task":1,"worker":1,` + fields + `}`); label(text) == nil || new(schemas.Label).DecodeJSON(text) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
	for _, field := range []string{`"video_length_s":0`, `"video_length_s":2e7`, `"video_length_s":1,"buffer_s":-1`} {
		if text := []byte(`{"user":1,"video":1,"played_s":1,` + field + `}`); session(text) == nil || new(schemas.Session).DecodeJSON(text) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestRecordsOnKafkaMatchTheirSchemas(t *testing.T) {
	l := startLocal(t)
	post(l, "/v1/labels", simulatedLabels("default", 40))
	post(l, "/v1/sessions", simulator.NewAudience(simulator.AudienceConfig{Seed: 1, Users: 10, Videos: 10}).Take(200))
	for _, topic := range []schemas.Topic{schemas.TopicTaskResults, schemas.TopicWorkerResults, schemas.TopicModelUpdates, schemas.TopicScores} {
		validate, count := validator(t, strings.TrimSuffix(string(topic), "s")), 0
		testkit.Until(l.T, time.Minute, string(topic)+" has records", func() bool {
			require.NoError(t, consumers.ReadTopic(t.Context(), l.service.Kafka, topic.In("crowdstream"), nil, func(_ int32, records []kafka.Record) error {
				for _, record := range records {
					require.NoError(t, validate(record.Value))
					count++
				}
				return nil
			}))
			return count > 0
		})
	}
}
