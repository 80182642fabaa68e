package input

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDeletionsInFiles(t *testing.T) {
	const answer, whole = `{"task":"t","worker":"w","label":"a"}` + "\n", "would remove a whole project"
	const table = "kind,project,task,worker,label\n,,t,w,a\n"
	for _, c := range []struct{ content, project, events, refusal string }{
		{content: table + "delete,p,t,,\n", events: "t w a; p/delete t"},
		{content: "kind,task\ndelete,t\ndelete,u\n", project: "p", events: "p/delete t; p/delete u"},
		{content: "kind,project\ndelete,p\n", events: "p/delete"},
		{content: answer + `{"kind":"delete","project":"p","time":1}`, events: "t w a; p/delete"},
		{content: `{"kind":"delete","project":"default"}` + "\n" + answer, events: "delete; t w a"},
		{content: `{"kind":"delete"}` + "\n" + answer, project: "p", events: "p/delete; p/t w a"},

		{content: table + "delete,p,,,\n", events: "t w a", refusal: whole},
		{content: table + "delete,,,,\n", project: "p", events: "p/t w a", refusal: whole},
		{content: "kind,project,task\ndelete,p,t\ndelete,p, \n", events: "p/delete t", refusal: whole},
		{content: table + "delete,p,t,,a\n", events: "t w a", refusal: "cannot have a label"},
		{content: table + "delete,p,t,w,\n", events: "t w a", refusal: "cannot name a worker"},
		{content: answer + `{"kind":"delete"}`, events: "t w a", refusal: "or else the project"},
		{content: answer + `{"kind":"delete","project":"p","task":null}`, events: "t w a", refusal: whole},
		{content: answer + `{"kind":"delete","project":"p","tsak":"t"}`, events: "t w a", refusal: whole},
		{content: answer + `{"kind":"delete","project":""}`, project: "p", events: "p/t w a", refusal: whole},
	} {
		got := readWith(Labels, c.content, LabelFlags{Project: c.project})
		if assert.NoError(t, got.err, c.content) {
			assert.Equal(t, c.events, brief(got.events), c.content)
			assert.Contains(t, got.printed, c.refusal, c.content)
		}
	}
}
