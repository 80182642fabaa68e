package api

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

func TestClassesThatStrandAnswersNeedForce(t *testing.T) {
	l := startLocal(t)
	var answers []schemas.Label
	for i := range 100 {
		answers = append(answers, schemas.Label{Project: "p", Task: fmt.Sprint(i), Worker: "w", Class: []string{"Cat", "dog"}[i%2]})
	}
	post(l, "/v1/labels", append(answers, schemas.Label{Project: "p", Task: "t", Worker: "w", Class: "junk"}))
	put := func(suffix, classes string, status int, text string, counted int) {
		t.Helper()
		l.expect("PUT /v1/projects/p"+suffix, `{"classes":[`+classes+`]}`, status, text)
		l.settle()
		require.Equal(t, counted, get[query.ProjectSummary](l, "/v1/projects/p").Labels, classes)
	}
	put("", `"yes","no"`, http.StatusConflict, "101 of the 101", 101)
	put("", `"cat","dgo"`, http.StatusConflict, "51 of the 101", 101)
	put("", `" CAT","Dog","bird"`, http.StatusOK, "", 100)
	put("", `"bird","dog"`, http.StatusConflict, "50 of the 100", 100)
	put("", `"dog"`, http.StatusOK, "", 50)
	put("?force=true", `"yes","no"`, http.StatusOK, "", 0)
	put("", `"cat","dog"`, http.StatusOK, "", 100)
}

func TestSettingsThatWouldNeverApplyAreRefused(t *testing.T) {
	l := startLocal(t)
	classes := func(prefix string, count int) string {
		var quoted []string
		for i := range count {
			quoted = append(quoted, fmt.Sprintf(`"%s%d"`, prefix, i))
		}
		return `{"classes":[` + strings.Join(quoted, ",") + `]}`
	}
	escaped := classes(strings.Repeat("<", 200), 500)
	for body, want := range map[string]string{
		escaped:                         "once encoded",
		`{"time":"2072-01-01"}`:         "time",
		`{"per_class":{"a":{},"A":{}}}`: "twice",
	} {
		l.expect("PUT /v1/projects/p", body, http.StatusUnprocessableEntity, want)
	}
	l.expect("POST /v1/labels", `{"kind":"settings","settings":`+escaped+`}`, http.StatusUnprocessableEntity, "once encoded")
	// Classes that were declared before take up no room.
	for _, prefix := range []string{"a", "b", "c", "d", "e"} {
		l.expect("PUT /v1/projects/p", classes(prefix, schemas.MaxClasses), http.StatusOK, "")
		l.settle()
	}
	require.Equal(t, "e0", get[query.ProjectSummary](l, "/v1/projects/p").Classes[0].Class)
	l.expect("GET /v1/dead-letters", "", http.StatusOK, `"dead_letters":[]`)
}
