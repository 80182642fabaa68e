package schemas

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-faster/jx"
)

// DecodeJSON implements Event.
func (l *Label) DecodeJSON(data []byte) error {
	err := l.decode(data)
	if l.DeletesProject() && (err == nil || errors.Is(err, ErrUnnamedProject)) {
		return cmp.Or(checkOnlyProject(data), err)
	}
	return err
}

func (l *Label) decode(data []byte) error {
	*l = Label{}
	if decodePlain(data, l.setPlain) {
		return l.Validate()
	}
	return l.decodeAny(data)
}

func (l *Label) setPlain(name, text string) bool {
	return name != "settings" && l.Set(name, text) == nil
}

func (l *Label) decodeAny(data []byte) error {
	*l = Label{}
	if err := decodeObject(data, l.decodeField); err != nil {
		return err
	}
	return l.Validate()
}

func (l *Label) decodeField(d *jx.Decoder, name string) error {
	switch name {
	case "label":
		if l.Multi = d.Next() == jx.Array; l.Multi {
			return l.decodeChoices(d)
		}
		l.Choices = nil
	case "settings":
		return l.decodeSettings(d)
	case "project", "task", "worker", "id", "group", "time", "kind":
	default:
		return malformed(d.Skip())
	}
	text, err := DecodeText(d, name)
	if err != nil {
		return err
	}
	return l.Set(name, text)
}

func (l *Label) decodeChoices(d *jx.Decoder) error {
	l.Class, l.Choices = "", nil
	choices, err := d.ArrIter()
	if err != nil {
		return malformed(err)
	}
	for choices.Next() {
		class, err := DecodeText(d, "each class in label")
		if err != nil {
			return err
		}
		l.Choices = append(l.Choices, class)
	}
	return malformed(choices.Err())
}

func (l *Label) decodeSettings(d *jx.Decoder) error {
	raw, err := d.Raw()
	if err != nil {
		return malformed(err)
	}
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	var settings *struct {
		ProjectSettings
		Classes []json.RawMessage `json:"classes"` // like labels, they may be numbers
	}
	if err := strict.Decode(&settings); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
			return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(field, "settings"), excerpt(wrong.Value))
		}
		return fmt.Errorf("settings: %w", err)
	}
	if l.Settings = nil; settings == nil {
		return nil
	}
	l.Settings = &settings.ProjectSettings
	for _, raw := range settings.Classes {
		class, err := DecodeText(jx.DecodeBytes(raw), "each of classes")
		if err != nil {
			return err
		}
		l.Settings.Classes = append(l.Settings.Classes, class)
	}
	return nil
}

// AppendJSON implements Event.
func (l *Label) AppendJSON(buf []byte) []byte {
	start := len(buf)
	if l.Kind != KindLabel {
		buf = appendString(buf, `,"kind":`, l.Kind.String())
	}
	if l.Project != DefaultProject || l.DeletesProject() {
		buf = appendOptional(buf, `,"project":`, l.Project)
	}
	buf = appendOptional(buf, `,"task":`, l.Task)
	buf = appendOptional(buf, `,"worker":`, l.Worker)
	if l.Multi {
		buf = append(buf, `,"label":[`...)
		for i, class := range l.Choices {
			buf = appendString(buf, separator(i), class)
		}
		buf = append(buf, ']')
	} else {
		buf = appendOptional(buf, `,"label":`, l.Class)
	}
	buf = appendOptional(buf, `,"id":`, l.ID)
	buf = appendOptional(buf, `,"group":`, l.Group)
	if l.Settings != nil {
		settings, _ := json.Marshal(l.Settings) // validated settings hold only finite numbers and text
		buf = append(append(buf, `,"settings":`...), settings...)
	}
	return closeEvent(l.appendTime(buf), start)
}

func separator(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}
