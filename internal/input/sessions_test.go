package input

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/crowdstream/crowdstream/schemas"
)

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	const header = "user;video;video_length_s;played_s\n"
	for _, row := range []string{
		"1234.5;1.250", "1234,5;1,250", "1,234.5;1.25", "1.234,5;1,25", "1\u00a0234,5;1,25", "1'234.5;1.25", "1.2345e3;125E-2",
		"1234.5 s;1250ms", "20:34.5;0:00:01,25", "20.575 min;１.２５",
	} {
		got := readWith(Sessions, header+"u;v;"+row, SessionFlags{})
		if assert.NoError(t, got.err, row) {
			assert.InDelta(t, 1234.5, got.events[0].Length.Value, 1e-9, row)
			assert.InDelta(t, 1.25, got.events[0].Played.Value, 1e-9, row)
		}
	}
	for _, c := range []struct {
		length, mark string
		want         float64
	}{{"1,234", "point", 1234}, {"1,234", "comma", 1.234}, {"1.234", "point", 1.234}, {"1.234", "comma", 1234}} {
		content := header + "u;v;" + c.length + ";1"
		assert.ErrorContains(t, readWith(Sessions, content, SessionFlags{}).err, "line 2: video_length_s \""+c.length+"\" could be")
		assert.Equal(t, c.want, readWith(Sessions, content, SessionFlags{Decimal: c.mark}).events[0].Length.Value)
	}
}

func TestBadViewsAreNamedAndUnknownIsNotZero(t *testing.T) {
	got := readWith(Sessions, "user,video,video_length_s,played_s,buffer_s,kind\nu,v,9,1,n/a,\nu,v,0,1,,\nu,v,9,NaN,,\nu,v,9,abc 1,,\nu,v,9,inf,,\nu,,,,,erase\n", SessionFlags{})
	require.NoError(t, got.err)
	require.Len(t, got.events, 2)
	assert.False(t, got.events[0].BufferSeconds.Known)
	assert.True(t, got.events[1].Erase)
	for _, says := range []string{"line 3: video_length_s is 0", "line 4: played_s is missing", `line 5: played_s "abc 1" is not a number`, "line 6: played_s"} {
		assert.Contains(t, got.printed, says)
	}
}

func TestViewColumns(t *testing.T) {
	const content = "Account,Video ID,Length (min),watchedMs\nu,v,2,1500\n"
	assert.ErrorContains(t, readWith(Sessions, content, SessionFlags{}).err, "--column user=NAME,video_length_s=NAME")
	got := readWith(Sessions, "A title,,,\n"+content, SessionFlags{Column: map[string]string{"user": "account", "video_length_s": "Length (min)"}})
	require.NoError(t, got.err)
	assert.JSONEq(t, `{"user":"u","video":"v","video_length_s":120,"played_s":1.5}`, string(got.events[0].AppendJSON(nil)))
}

func TestMuxMillisecondsBecomeSeconds(t *testing.T) {
	got := readWith(Sessions, "mux_viewer_id,player_source_duration,rebuffer_count,rebuffer_duration,session_id,video_duration,video_id,"+
		"video_startup_time,view_content_playing_time,view_id,view_seek_count,view_start,viewer_device_category,viewer_user_id\n"+
		"m,1,2,5500,x,600000,v,800,410000,s,0,2027-01-02 10:00:00.000,tv,u\nm,9000,,,x,,v,,1000,s2,,,,\n", SessionFlags{})
	require.NoError(t, got.err)
	assert.JSONEq(t, `{"session":"s","user":"u","video":"v","time":"2027-01-02T10:00:00Z","video_length_s":600,"played_s":410,
		"startup_delay_s":0.8,"buffer_count":2,"buffer_s":5.5,"seek_count":0,"context":"tv"}`, string(got.events[0].AppendJSON(nil)))
	assert.JSONEq(t, `{"session":"s2","user":"m","video":"v","video_length_s":9,"played_s":1}`, string(got.events[1].AppendJSON(nil)))
}

func timesOf(flags FileFlags, times ...string) outcome[schemas.Label] {
	return readWith(Labels, "task\tworker\tlabel\ttime\nt\tw\ta\t"+strings.Join(times, "\nt\tw\ta\t"), LabelFlags{FileFlags: flags})
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	want := time.Date(2027, 1, 22, 15, 4, 0, 0, time.UTC).UnixMicro()
	spellings := []string{
		"2027-01-22T15:04:00Z", "2027-01-22 15:04", "2027-01-22 15:04:00.000 UTC", "2027-01-22T20:34:00+05:30", "2027-01-22T11:34:00-0330",
		"2027-01-22 16:04:00+01", "2027/1/22 15:04:00,0", "22.01.2027 15:04", "22 Jan 2027 15:04 GMT", "January 22, 2027 at 3:04\u202fpm",
		"Fri Jan 22 07:04:00 PST 2027", "Fri, 22 Jan 2027 16:04:00 +0100", "Fri Jan 22 2027 16:04:00 GMT+0100 (Central European Time)",
		"1800630240", "1800630240000", "22/01/2027 15:04", "22-Jan-27 3:04:00 PM", "2027-01-22 15:04",
	}
	got := timesOf(FileFlags{Strict: true}, spellings...)
	require.NoError(t, got.err)
	for i, event := range got.events {
		assert.Equal(t, want, event.Stamp.Micros, spellings[i])
	}
	assert.Equal(t, want-4*60e6, timesOf(FileFlags{}, "46409.625").events[0].Stamp.Micros, "a spreadsheet's count of days")
	for _, bad := range []string{"12:30", "2027-13-01 10:00", "2027-01-22 15:04 IST", "soon"} {
		assert.ErrorContains(t, timesOf(FileFlags{}, bad).err, "is not a date and time", bad)
	}
}

func TestDayAndMonthAreNeverGuessed(t *testing.T) {
	month := func(got outcome[schemas.Label]) time.Month {
		require.NoError(t, got.err)
		return time.UnixMicro(got.events[0].Stamp.Micros).UTC().Month()
	}
	assert.ErrorContains(t, timesOf(FileFlags{}, "01/02/2027").err, "line 2: the date 01/02/2027 could have its day or its month first; pass --date-order")
	assert.Equal(t, time.February, month(timesOf(FileFlags{DateOrder: "dmy"}, "01/02/2027")))
	assert.Equal(t, time.February, month(timesOf(FileFlags{}, "01/02/2027", "13/02/2027")))
	assert.Equal(t, time.January, month(timesOf(FileFlags{}, "1/2/27 9:00", "1/13/27 9:00")))
	assert.ErrorContains(t, timesOf(FileFlags{DateOrder: "dmy"}, "1/13/2027").err, "is not in dmy order")
}

func workbook(t testing.TB, sheets map[string][][]any, style func(*excelize.File)) string {
	book := excelize.NewFile()
	for name, rows := range sheets {
		_, err := book.NewSheet(name)
		require.NoError(t, err)
		for i, cells := range rows {
			start, _ := excelize.CoordinatesToCellName(1, i+1)
			require.NoError(t, book.SetSheetRow(name, start, &cells))
		}
	}
	if style != nil {
		style(book)
	}
	content, err := book.WriteToBuffer()
	require.NoError(t, err)
	return content.String()
}

func TestWorkbookCellsAreReadAsMeant(t *testing.T) {
	at := time.Date(2027, 1, 2, 10, 0, 30, 0, time.UTC)
	views := [][]any{{"January"}, {}, {"user", "video", "time", "video_length_s", "played_s", "context"}, {7, 123456789012, at, 10 * time.Minute, 1.234, true}, {"u"}}
	content := workbook(t, map[string][][]any{"Notes": {{"a", "b"}}, "Views": views}, func(book *excelize.File) {
		for cell, format := range map[string]string{"A4": "000", "D4": "h:mm:ss", "E4": "0.0"} {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			require.NoError(t, err)
			require.NoError(t, book.SetCellStyle("Views", cell, cell, style))
		}
	})
	got := readWith(Sessions, content, SessionFlags{})
	require.NoError(t, got.err)
	assert.JSONEq(t, `{"user":"007","video":"123456789012","time":"2027-01-02T10:00:30Z","video_length_s":600,"played_s":1.234,"context":"TRUE"}`,
		string(got.events[0].AppendJSON(nil)))
	assert.Contains(t, got.printed, "row 5: video is missing")

	content = workbook(t, map[string][][]any{"A": views, "B": views}, nil)
	assert.ErrorContains(t, readWith(Sessions, content, SessionFlags{}).err, "choose one with --sheet")
	assert.NoError(t, readWith(Sessions, content, SessionFlags{FileFlags: FileFlags{Sheet: "b"}}).err)
	assert.ErrorContains(t, readWith(Sessions, content[:500], SessionFlags{}).err, "not a readable .xlsx workbook")
}

func TestAnEventAndAFileReadEveryNameAlike(t *testing.T) {
	values := map[string]any{"kind": "view", "time": "2027-01-02T10:00:00Z"}
	for _, layout := range schemas.ViewLayouts {
		for field, tiers := range layout.Fields {
			for name := range strings.FieldsSeq(strings.Join(tiers, " ")) {
				for _, spelling := range []string{name, strings.ToUpper(strings.ReplaceAll(name, "_", ""))} {
					record := map[string]any{}
					for _, signed := range layout.Signature {
						record[signed] = nil
					}
					for _, required := range schemas.ViewFields[:schemas.RequiredViewFields] {
						if required != field {
							record[layout.Fields[required][0]] = 7
						}
					}
					delete(record, name)
					record[spelling] = cmp.Or[any](values[field], 1500)
					event, err := json.Marshal(record)
					require.NoError(t, err)

					var want schemas.Session
					require.NoError(t, want.DecodeJSON(event), "%s", event)
					assert.Contains(t, string(want.AppendJSON(nil))+`"kind"`, `"`+field+`"`)
					got := readWith(Sessions, string(event), SessionFlags{})
					require.NoError(t, got.err, "%s", event)
					assert.Equal(t, string(want.AppendJSON(nil)), string(got.events[0].AppendJSON(nil)), "%s", event)
				}
			}
		}
	}
}

func TestAnErasureInAFileCannotNameAVideoOrATask(t *testing.T) {
	views := readWith(Sessions, "kind,user,video\nerase,u1,v\nerase,u2,\n", SessionFlags{})
	require.Len(t, views.events, 1)
	assert.Contains(t, views.printed, "line 2: erase forgets all of a user's views, so it cannot name a video")
	labels := readWith(Labels, "kind,task,worker,label\nerase,t,w1,\nerase,,w2,\n", LabelFlags{})
	assert.Equal(t, "erase w2", brief(labels.events))
	assert.Contains(t, labels.printed, "cannot name a task")
}

func TestAPointAmongAWorkbooksDecimalCommasIsNotGuessed(t *testing.T) {
	views := func(length, played any) string {
		rows := [][]any{{"user", "video", "video_length_s", "played_s"}, {"u", "v", length, played}, {"u", "v", 90, "2,5"}}
		return workbook(t, map[string][][]any{"Views": rows}, nil)
	}
	assert.ErrorContains(t, readWith(Sessions, views("3.600", 1), SessionFlags{}).err, `"3.600" could be 3.6 or 3600; pass --decimal`)
	for _, c := range []struct {
		length, played any
		mark           string
		want           float64
	}{
		{"3.600", 1, "comma", 3600},
		{1.234, 1, "point", 1.234},
		{"1,234", 1, "", 1.234},
		{"1.500,5", 1, "", 1500.5},
		{1.234, 0.5, "", 1.234},
		{1.234, 0.5, "comma", 1.234},
	} {
		got := readWith(Sessions, views(c.length, c.played), SessionFlags{Decimal: c.mark})
		require.NoError(t, got.err, c)
		assert.Equal(t, c.want, got.events[0].Length.Value, c)
		assert.Equal(t, 2.5, got.events[1].Played.Value, c)
	}
}
