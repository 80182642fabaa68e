package schemas

import "github.com/go-faster/jx"

// DecodeJSON implements Event.
func (s *Session) DecodeJSON(data []byte) error {
	*s = Session{}
	if decodePlain(data, s.setPlain) {
		return s.Validate()
	}
	return s.decodeAny(data)
}

func (s *Session) setPlain(name, text string) bool {
	if measure := s.Measure(name); measure != nil {
		return measure.parse(name, text) == nil
	}
	if isViewText(name) {
		return s.Set(name, text) == nil
	}
	return viewAliases.find(name) == nil
}

// isViewText reports whether a field is documented, and no measure.
func isViewText(name string) bool {
	switch name {
	case "session", "send_id", "user", "video", "context", "time", "kind":
		return true
	}
	return false
}

func (s *Session) decodeAny(data []byte) error {
	*s = Session{}
	var aliased AliasedFields
	err := decodeObject(data, func(d *jx.Decoder, name string) error { return s.decodeField(d, name, &aliased) })
	if err == nil {
		err = aliased.Fill(s)
	}
	if err != nil {
		return err
	}
	return s.Validate()
}

func (s *Session) decodeField(d *jx.Decoder, name string, aliased *AliasedFields) error {
	measure := s.Measure(name)
	if measure == nil && !isViewText(name) {
		return aliased.decode(d, name)
	}
	text, err := DecodeText(d, name)
	switch {
	case err != nil:
		return err
	case measure != nil:
		return measure.parse(name, text)
	}
	return s.Set(name, text)
}

// AppendJSON implements Event.
func (s *Session) AppendJSON(buf []byte) []byte {
	start := len(buf)
	if s.Erase {
		buf = appendString(buf, `,"kind":`, "erase")
		buf = appendOptional(buf, `,"send_id":`, s.SendID)
		return closeEvent(s.appendTime(appendString(buf, `,"user":`, s.User)), start)
	}
	buf = appendOptional(buf, `,"session":`, s.ID)
	buf = appendOptional(buf, `,"send_id":`, s.SendID)
	buf = appendString(buf, `,"user":`, s.User)
	buf = appendString(buf, `,"video":`, s.Video)
	buf = s.appendTime(buf)
	buf = s.Length.appendKnown(buf, `,"video_length_s":`)
	buf = s.Played.appendKnown(buf, `,"played_s":`)
	buf = s.StartupDelay.appendKnown(buf, `,"startup_delay_s":`)
	buf = s.BufferCount.appendKnown(buf, `,"buffer_count":`)
	buf = s.BufferSeconds.appendKnown(buf, `,"buffer_s":`)
	buf = s.SeekCount.appendKnown(buf, `,"seek_count":`)
	return closeEvent(appendOptional(buf, `,"context":`, s.Context), start)
}

func (m Measure) appendKnown(buf []byte, prefix string) []byte {
	if !m.Known {
		return buf
	}
	return appendExact(buf, prefix, m.Value)
}
