package schemas

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const plainView = `{"user":"u","video":"v","video_length_s":60,"played_s":30`

func TestAliasesFillOnlyWhatAViewLacks(t *testing.T) {
	for extra, want := range map[string]string{
		`"startup_delay_ms":1500,"rebuffer_count":"2"`:                `,"startup_delay_s":1.5,"buffer_count":2`,
		`"startupDelayMs":1500,"BUFFERMS":250`:                        `,"startup_delay_s":1.5,"buffer_s":0.25`,
		`"startup_delay_ms":"junk","startup_delay_s":2`:               `,"startup_delay_s":2`,
		`"startup_delay_s":0,"startup_delay_ms":1500`:                 `,"startup_delay_s":0`,
		`"startup_delay_s":null,"startup_delay_ms":1500`:              `,"startup_delay_s":1.5`,
		`"startup_delay_ms":"NA","rebuffer_count":null`:               ``,
		`"user_id":"x","item":{"a":1},"duration_ms":"long"`:           ``,
		`"timestamp":"yesterday","Kind":"film","Context":[1]`:         ``,
		`"buffers":"many","rebuffer_duration":5,"":1,"é":2`:           ``,
		`"kind":"view","Kind":"erase"`:                                ``,
		`"view_id":"` + strings.Repeat("x", MaxIDBytes+1) + `","x":1`: ``,
	} {
		var view Session
		require.NoError(t, view.DecodeJSON([]byte(plainView+","+extra+"}")), extra)
		assert.JSONEq(t, plainView+want+"}", string(view.AppendJSON(nil)), extra)
	}
	for event, want := range map[string]string{
		plainView + `,"startup_delay_ms":"soon"}`:                                 `startup_delay_ms "soon" is not a number`,
		plainView + `,"rebuffer_count":-1}`:                                       "buffer_count is -1",
		`{"user":"u","item":"a","content_id":"b","length_s":60,"played_s":30}`:    "video could be item or content_id",
		`{"user":"u","video":"v","length_s":60,"played_ms":30,"watch_time_s":30}`: "played_s could be played_ms or watch_time_s",
	} {
		assert.ErrorContains(t, new(Session).DecodeJSON([]byte(event)), want)
	}
}

func TestUnknownFieldsCostNoAllocation(t *testing.T) {
	event := []byte(plainView + `,"country":"NO","user_agent":"x","cdn_pops":3}`)
	var view Session
	decode := func(event []byte) float64 {
		return testing.AllocsPerRun(100, func() { require.NoError(t, view.DecodeJSON(event)) })
	}
	assert.Equal(t, decode([]byte(plainView+"}")), decode(event))
}

func TestAnErasureCannotSeemNarrowerThanItIs(t *testing.T) {
	for event, want := range map[string]string{
		`{"kind":"erase","user":"u","video":"v"}`:    "cannot name a video",
		`{"kind":"erase","user":"u","video_id":"v"}`: "cannot name a video",
		`{"kind":"erase","user":"u","session":"s"}`:  "cannot name a session",
	} {
		assert.ErrorContains(t, new(Session).DecodeJSON([]byte(event)), want)
	}
	var erasure Session
	require.NoError(t, erasure.DecodeJSON([]byte(`{"kind":"erase","user":"u","video":" ","session":null,"timestamp":1}`)))
	assert.Equal(t, Session{User: "u", Erase: true}, erasure)
	assert.ErrorContains(t, new(Label).DecodeJSON([]byte(`{"kind":"erase","worker":"w","task":"t"}`)), "cannot name a task")
	assert.NoError(t, new(Label).DecodeJSON([]byte(`{"kind":"erase","worker":"w","task":""}`)))
	assert.NoError(t, new(Label).DecodeJSON([]byte(`{"kind":"ban","worker":"w","task":"t"}`)), "a ban can be undone")
}
