package api

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-faster/jx"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/input"
	"github.com/crowdstream/crowdstream/schemas"
)

const (
	first  = `{"task":"t1","worker":"w1","label":"duck"}`
	second = `{"task":2,"worker":2,"label":2}`
)

func TestEveryFormOfBatchIsAccepted(t *testing.T) {
	l := startLocal(t)
	forms := []string{
		first + "\n" + second, "\ufeff" + first + "\r\n\r\n" + second + "\r\n", first + second,
		"[" + first + "," + second + "]", " [\n  " + first + " ,\n  " + second + "\n]\n", "[" + first + "] [] [" + second + "]",
	}
	for _, body := range forms {
		l.expect("POST /v1/labels", body, http.StatusOK, `"accepted":2`)
	}
	l.expect("POST /v1/labels?project=birds", strings.ReplaceAll(first, ",", ",\n  "), http.StatusOK, `"accepted":1`)
	l.expect("POST /v1/labels", "[]", http.StatusOK, `"accepted":0`)
	l.settle()
	if got, want := get[Status](l, "/v1/status").Pipelines[0].Events, int64(2*len(forms)+1); got != want {
		t.Errorf("%d events were applied, want %d", got, want)
	}
	l.expect("GET /v1/projects/birds/tasks/t1", "", http.StatusOK, `"label":"duck"`)
}

func TestAFaultyBatchNamesItsPlaceAndSendsNothing(t *testing.T) {
	l := startLocal(t)
	for body, want := range map[string]string{
		first + "\n\n" + `{"task":"t","label":"a"}`:           "422 line 3, index 1: worker is missing",
		"[" + first + ",\n" + second + ",\n" + `{"task":[]}]`: "422 line 3, index 2: task must be",
		"[" + first + ", 7]":                                  "422 line 1, index 1: the event is not a JSON object",
		first + "\n" + `{"task":"t`:                           "400 line 2, index 1: malformed JSON",
		"[" + first + "\n" + second + "]":                     "400 line 2, index 1: malformed JSON",
		"[" + first:                                           "400 line 1, index 1: malformed JSON",
		"task,worker,label\n":                                 "422 line 1, index 0: the event is not a JSON object",
		`{"action":"ANSWER_CREATED","task":"t","label":"a"}`:  "422 worker is missing",
		"\xff\xfe{\x00":                                       "400 not UTF-8",
		"":                                                    "400 empty",
		`{"x":` + strings.Repeat("[", 1e5):                    "400 malformed JSON",
	} {
		var status int
		_, err := fmt.Sscan(want, &status)
		require.NoError(t, err)
		l.expect("POST /v1/labels", body, status, want[len("400 "):])
	}
	l.expect("POST /v1/sessions", `{"user":"u","video":"v","video_length_s":0,"played_s":1}`, http.StatusUnprocessableEntity, "video_length_s is 0")
	l.expect("POST /v1/labels", first, http.StatusUnsupportedMediaType, "compressed", "Content-Encoding", "gzip")
	l.expect("POST /v1/labels?project=caf%E9", first, http.StatusBadRequest, "not UTF-8")
	l.expect("POST /v1/labels?projet=birds", first, http.StatusUnprocessableEntity, "projet")
	l.settle()
	for _, pipeline := range get[Status](l, "/v1/status").Pipelines {
		if pipeline.Events+pipeline.DeadLetters != 0 {
			t.Errorf("something reached Kafka: %+v", pipeline)
		}
	}
}

func TestWebhooksMergeWithALaterExport(t *testing.T) {
	hooks, err := os.ReadFile("../input/testdata/label-studio-webhook.jsonl")
	require.NoError(t, err)
	for _, path := range []string{"/v1/webhooks/label-studio", "/v1/labels"} {
		t.Run(path, func(t *testing.T) {
			l := startLocal(t)
			check := func(when string) {
				l.settle()
				var got []string
				for _, task := range []string{"1", "2", "3"} {
					result := get[schemas.TaskResult](l, "/v1/projects/2:animal/tasks/"+task)
					got = append(got, fmt.Sprint(result.Label, result.Labels))
				}
				if want := []string{"cat3", "dog3", "cat3"}; !slices.Equal(got, want) {
					t.Errorf("%s: got %v, want %v", when, got, want)
				}
			}
			for line := range strings.Lines(string(hooks)) {
				l.expect("POST "+path, line, http.StatusOK, "accepted")
			}
			check("after the webhooks")

			export := input.Source{Path: "../input/testdata/label-studio.json"}
			_, err := input.Labels(t.Context(), export, input.LabelFlags{}, func(batch []schemas.Label) error {
				return l.service.Labels.Send(t.Context(), batch)
			})
			require.NoError(t, err)
			check("after the export")

			l.expect("POST "+path, `{"action":"PROJECT_UPDATED","project":{"id":2}}`, http.StatusOK, "not about annotations")
			answer := l.expect("POST "+path, `{"action":"ANNOTATION_CREATED","token":"s3cret"}`, http.StatusUnprocessableEntity, "Send payload")
			if strings.Contains(answer, "s3cret") {
				t.Errorf("the error quotes the body: %s", answer)
			}
		})
	}
}

// Whatever is accepted must be whole objects, in order, with only punctuation between them.
func FuzzEachObject(f *testing.F) {
	for _, seed := range []string{first + "\n" + second, "[ " + first + " , " + second + " ] {}", "[[", "[{},]", "[,{}]", "{}]", "[ ]x"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		rest := body
		err := eachObject(body, func(object []byte) error {
			var found bool
			if rest, found = bytes.CutPrefix(bytes.TrimLeft(rest, "[],"+jsonSpace), object); !found || !jx.Valid(object) {
				t.Fatalf("%q is not the next object of %q", object, body)
			}
			return nil
		})
		if err == nil && len(bytes.TrimLeft(rest, "[]"+jsonSpace)) > 0 {
			t.Fatalf("%q of %q was dropped", rest, body)
		}
	})
}
