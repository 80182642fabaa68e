package schemas_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestDeletionsSurviveEncoding(t *testing.T) {
	for text, want := range map[string]schemas.Label{
		`{"kind":"delete","project":"birds"}`:                                {Project: "birds"},
		`{"kind":"delete","project":"default"}`:                              {Project: "default"},
		`{"kind":"delete","task":0}`:                                         {Project: "default", Task: "0"},
		`{"kind":"Delete","project":"p","task":" t ","worker":null,"why":1}`: {Project: "p", Task: "t"},
	} {
		want.Kind = schemas.KindDelete
		var got, again schemas.Label
		require.NoError(t, got.DecodeJSON([]byte(text)), text)
		require.NoError(t, again.DecodeJSON(got.AppendJSON(nil)), text)
		assert.Equal(t, want, got, text)
		assert.Equal(t, want, again, text)
	}
}

func TestASlipDeletesNothing(t *testing.T) {
	for fields, reason := range map[string]string{
		``:                                "or else the project to delete",
		`,"project":" "`:                  "or else the project to delete",
		`,"task":""`:                      `a whole project, and then it can have only kind, project and time, not "task"`,
		`,"project":"p","task":""`:        `not "task"`,
		`,"project":"p","task":" "`:       `not "task"`,
		`,"project":"p","task":null`:      `not "task"`,
		`,"project":"p","task_id":"t"`:    `not "task_id"`,
		`,"project":"p","tasks":["t"]`:    `not "tasks"`,
		`,"project":"p","worker":"w"`:     "cannot name a worker",
		`,"task":"t","worker":"w"`:        "cannot name a worker",
		`,"task":"t","label":"cat"`:       "cannot have a label",
		`,"task":"t","label":[]`:          "cannot have a label",
		`,"project":"p","id":"annotated"`: "cannot have an id",
	} {
		assert.ErrorContains(t, new(schemas.Label).DecodeJSON([]byte(`{"kind":"delete"`+fields+`}`)), reason, fields)
	}
}
