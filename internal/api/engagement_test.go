package api

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/simulator"
	"github.com/crowdstream/crowdstream/processors/engagement"
)

func TestEngagementRoutesAnswerAsTheModelDoes(t *testing.T) {
	l := startLocal(t)
	post(l, "/v1/sessions", simulator.NewAudience(simulator.AudienceConfig{Seed: 1, Users: 50, Videos: 30}).Take(5000))
	same := func(got Predictions, want []engagement.Prediction, err error) {
		t.Helper()
		if require.NoError(t, err); got.User != "u1" || len(got.Videos) != len(want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		for i, a := range got.Videos {
			b := want[i]
			gap := math.Abs(a.Interest-b.Interest) + math.Abs(a.Predicted-b.Predicted) + math.Abs(a.PredictedSmooth-b.PredictedSmooth) +
				math.Abs(a.PredictedLow-b.PredictedLow) + math.Abs(a.PredictedHigh-b.PredictedHigh)
			if a.Video != b.Video || gap > 1e-5 {
				t.Errorf("got %+v, want %+v", a, b)
			}
		}
	}

	answer := l.expect("POST /v1/score", `{"videos":["v1", 7.0, {"video":"a\"b","rank":[1]},
		{"video":"v2","context":"tv","video_length_s":90,"startup_delay_s":"4","buffer_count":2,"buffer_s":null}],
		"user":"u1","startup_delay_s":0.5,"buffer_s":3}`, http.StatusOK, "")
	delay, stalled := new(0.5), new(3.0)
	want, err := l.service.Engagement.Score("u1", []engagement.Candidate{
		{Video: "v1", StartupDelay: delay, BufferSeconds: stalled},
		{Video: "7", StartupDelay: delay, BufferSeconds: stalled},
		{Video: `a"b`, StartupDelay: delay, BufferSeconds: stalled},
		{Video: "v2", Context: "tv", Length: new(90.0), StartupDelay: new(4.0), BufferCount: new(2.0), BufferSeconds: stalled},
	})
	same(decode[Predictions](t, answer), want, err)
	answer = l.expect("POST /v1/score", `{"videos":["v1", 7, {"video_id":"a\"b"},
		{"video":"v2","context":"tv","video_length_ms":90000,"startupDelayMs":4000,"rebuffer_count":2}],
		"user_id":"u1","startup_delay_ms":500,"buffer_s":3,"buffer_ms":9}`, http.StatusOK, "")
	same(decode[Predictions](t, answer), want, err)
	want, err = l.service.Engagement.Top("u1", "tv", 3)
	same(get[Predictions](l, "/v1/users/u1/top?n=3&context=tv"), want, err)

	if stats := get[engagement.Stats](l, "/v1/engagement"); stats.Views != 5000 || stats.RMSE >= stats.BaselineRMSE {
		t.Errorf("stats: %+v", stats)
	}
	l.expect("GET /v1/engagement/coefficients", "", http.StatusOK, "startup delay")
	for _, line := range []string{`crowdstream_events_total{pipeline="sessions"} 5000`, `crowdstream_lag{pipeline="labels"} 0`,
		"crowdstream_engagement_rmse 0.", "crowdstream_commit_seconds_count", "go_goroutines"} {
		l.expect("GET /metrics", "", http.StatusOK, line)
	}
	if lines := strings.Count(l.expect("GET /v1/export/users?format=jsonl", "", http.StatusOK, `"factors"`), "\n"); lines != 50 {
		t.Errorf("%d users were exported, want 50", lines)
	}
}

func TestFaultyScoreRequestsNameTheCause(t *testing.T) {
	l := startLocal(t)
	for body, want := range map[string]string{
		``:                               "must be a JSON object",
		`{"user":"u"}`:                   "videos is missing",
		`{"videos":["v"]}`:               "user must be",
		`{"user":"u","videos":"v"}`:      "must be an array",
		`{"user":"u","videos":["v",{}]}`: "candidate 2: video is missing",
		`{"user":"u","videos":["v"]}{}`:  "more follows",
		`{"user":"u","videos":["v"`:      "malformed JSON",
		`{"user":"u","videos":[{"video":"v","buffer_s":-1}]}`:           "buffer_s is -1",
		`{"user":"u","videos":[{"video":"v","buffer_s":"NaN"}]}`:        "buffer_s is NaN",
		`{"user":"u","videos":[{"video":"v","buffer_s":"long"}]}`:       "not a number",
		`{"user":"u","videos":[` + strings.Repeat("1,", 10_000) + "1]}": "limit of 10000",
	} {
		l.expect("POST /v1/score", body, http.StatusUnprocessableEntity, want)
	}
	l.expect("POST /v1/score", `{"user":"u","videos":[]}`, http.StatusOK, `"videos":[]`)
	l.expect("GET /v1/users/u/top", "", http.StatusOK, `"videos":[]`)
	l.expect("GET /v1/users/u/top?n=0", "", http.StatusUnprocessableEntity, "query.n")
}

func FuzzScoreRequest(f *testing.F) {
	f.Add([]byte(`{"user":"u","buffer_s":1,"videos":[1,"v",{"video":"v","buffer_count":"2"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var request scoreRequest
		if request.decode(body) == nil && !json.Valid(body) {
			t.Fatalf("%q was accepted", body)
		}
	})
}
