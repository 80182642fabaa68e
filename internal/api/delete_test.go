package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/consumers"
	"github.com/crowdstream/crowdstream/consumers/kafka"
	"github.com/crowdstream/crowdstream/schemas"
)

// sentLabels returns the records of the labels topic.
func (l *local) sentLabels() (values []string) {
	require.NoError(l.T, consumers.ReadTopic(l.Context(), l.service.Kafka, schemas.TopicLabels.In("crowdstream"), nil, func(_ int32, records []kafka.Record) error {
		for _, record := range records {
			values = append(values, string(record.Value))
		}
		return nil
	}))
	return values
}

func TestDeleteSendsItsEvent(t *testing.T) {
	t.Parallel()
	l := newLocal(t, "")
	for _, path := range []string{"default", "birds/tasks/img%2F1.jpg", "birds/tasks/a/b", "-/tasks/-?project=a/b&task=.."} {
		l.expect("DELETE /v1/projects/"+path, "", http.StatusOK, `"accepted":1`)
	}
	l.expect("POST /v1/labels?project=zoo", `{"kind":"delete"}`, http.StatusOK, `"accepted":1`)
	require.ElementsMatch(t, []string{
		`{"kind":"delete","project":"default"}`, `{"kind":"delete","project":"birds","task":"img/1.jpg"}`,
		`{"kind":"delete","project":"birds","task":"a/b"}`, `{"kind":"delete","project":"a/b","task":".."}`,
		`{"kind":"delete","project":"zoo"}`,
	}, l.sentLabels())
}

func TestASlipInADeleteSendsNothing(t *testing.T) {
	t.Parallel()
	l := newLocal(t, "")
	for _, path := range []string{"birds/tasks", "birds/tasks/", "birds/tasks/..", "birds/", "/tasks"} {
		l.expect("DELETE /v1/projects/"+path, "", http.StatusBadRequest, "nothing was sent")
	}
	for _, path := range []string{
		"birds/tasks/%20", "birds/tasks/-?task=", "birds?task=t1", "%20", "%20/tasks/t1", "birds/tasks/" + strings.Repeat("x", 513),
	} {
		l.expect("DELETE /v1/projects/"+path, "", http.StatusUnprocessableEntity, "")
	}
	l.expect("DELETE /v1/projects/birds", `{"task":"t1"}`, http.StatusUnprocessableEntity, "takes no body")
	l.expect("DELETE /v1/projects/birds", "", http.StatusForbidden, "another origin", "Origin", "https://other.example")
	l.expect("POST /v1/labels", `{"kind":"delete"}`, http.StatusUnprocessableEntity, "the project to delete")
	l.expect("POST /v1/labels?project=birds", `{"kind":"delete","task":null}`, http.StatusUnprocessableEntity, "a whole project")
	l.expect("POST /v1/labels?project=%20", `{"kind":"delete"}`, http.StatusUnprocessableEntity, "the project to delete")
	require.Empty(t, l.sentLabels())
}
