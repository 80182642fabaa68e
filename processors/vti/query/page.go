package query

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
)

const (
	// DefaultLimit is the size of a page that asks for none.
	DefaultLimit = 50
	// MaxLimit is the most items in a page.
	MaxLimit = 1000
	// maxScanned bounds the tasks read for one page.
	maxScanned = 8 * pageSize
)

func pageLimit(limit int) int { return min(cmp.Or(max(limit, 0), DefaultLimit), MaxLimit) }

func encodeCursor(cursor any) string {
	encoded, _ := json.Marshal(cursor) // a cursor holds only bytes and finite numbers
	return base64.RawURLEncoding.EncodeToString(encoded)
}

func decodeCursor(text string, cursor any) error {
	if text == "" {
		return nil
	}
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(encoded, cursor) != nil {
		return ErrBadCursor
	}
	return nil
}
