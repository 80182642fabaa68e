package schemas

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	usualLabel = `{"task":"t195878","worker":"w4058","label":"cat"}`
	usualView  = `{"session":"s1234","user":"u123","video":"v45","video_length_s":312.5,"played_s":101.23456,` +
		`"startup_delay_s":0.8123456,"buffer_count":0,"buffer_s":0,"seek_count":2,"context":"mobile"}`
)

type failer interface{ Fatalf(string, ...any) }

func requireSameDecoding[E any](t failer, data []byte, decode, decodeAny func(*E, []byte) error) {
	var got, want E
	gotErr, wantErr := decode(&got, data), decodeAny(&want, data)
	if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) || gotErr == nil && !reflect.DeepEqual(got, want) && !hasNaN(want) {
		t.Fatalf("%q gave %+v, %v; want %+v, %v", data, got, gotErr, want, wantErr)
	}
}

// hasNaN is for an erasure, whose measures are not checked.
func hasNaN(event any) bool { return strings.Contains(fmt.Sprint(event), "{NaN true}") }

func requireOneDecoder(t failer, data []byte) {
	requireSameDecoding(t, data, (*Label).decode, (*Label).decodeAny)
	requireSameDecoding(t, data, (*Session).DecodeJSON, (*Session).decodeAny)
}

func FuzzPlainEventsDecodeAsAnyOther(f *testing.F) {
	f.Add([]byte(usualLabel))
	f.Add([]byte(usualView))
	f.Add([]byte(`{"kind": "gold", "task": -1.50, "label": true, "id": null, "x": "é", "time": 1700000000} `))
	f.Fuzz(func(t *testing.T, data []byte) { requireOneDecoder(t, data) })
}

func TestOddFieldsDecodeAlikeInPlainEvents(t *testing.T) {
	names := rapid.SampledFrom(append(strings.Fields("project task worker label id group settings send_id x user_id played_ms"), ViewFields...))
	values := rapid.OneOf(
		rapid.StringMatching(`-?[019]{0,3}(\.[05]{0,2})?(e1)?`),
		rapid.StringMatching(`"[a é\\"\t\x7f]{0,18}"`),
		rapid.SampledFrom([]string{"true", "false", "null", "nul", "truer", `"erase"`, `["a"]`, "{}", "\"\xc3\"", `"1.50"`}),
	)
	spaces := rapid.SampledFrom([]string{"", "", " ", "\r\n\t", "\v"})
	rapid.Check(t, func(t *rapid.T) {
		for _, usual := range []string{usualLabel, usualView} {
			event := strings.TrimSuffix(usual, "}")
			for range rapid.IntRange(0, 2).Draw(t, "fields") {
				event += fmt.Sprintf(`,%[1]s%[2]q:%[1]s%[3]s`, spaces.Draw(t, "space"), names.Draw(t, "name"), values.Draw(t, "value"))
			}
			event += "}" + spaces.Draw(t, "space")
			for cut := range len(event) + 1 {
				requireOneDecoder(t, []byte(event[:cut]))
			}
		}
	})
}

func TestUsualEventsArePlain(t *testing.T) {
	for _, event := range []string{usualLabel, `{"task": 7, "worker": "Zoë", "label": true, "note": null}` + "\n"} {
		if !decodePlain([]byte(event), new(Label).setPlain) {
			t.Errorf("%s is not plain", event)
		}
	}
	if !decodePlain([]byte(usualView), new(Session).setPlain) {
		t.Errorf("%s is not plain", usualView)
	}
}

func BenchmarkDecode(b *testing.B) {
	var label Label
	var view Session
	for _, c := range []struct {
		name, event string
		decode      func([]byte) error
	}{
		{"label/plain", usualLabel, label.DecodeJSON}, {"label/any", usualLabel, label.decodeAny},
		{"view/plain", usualView, view.DecodeJSON}, {"view/any", usualView, view.decodeAny},
	} {
		b.Run(c.name, func(b *testing.B) {
			for data := []byte(c.event); b.Loop(); {
				if err := c.decode(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
