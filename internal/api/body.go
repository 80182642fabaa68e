package api

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

// Limits on request bodies.
const (
	maxBatchBytes   = 32 << 20
	maxRequestBytes = 4 << 20
	// leastBodyBytes is what a whole body counts for at least, since handling it takes memory too.
	leastBodyBytes = 64 << 10
	// A body is read a piece at a time. The piece being filled belongs to the connection.
	pieceBytes = 32 << 10
)

var (
	pieces  = sync.Pool{New: func() any { return new([pieceBytes]byte) }}
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// read lends the request's body to use, whatever its Content-Type says.
func (b *bodyBudget) read(e *exchange, limit int64, use func(body []byte) error) error {
	if e.request.ContentLength > limit {
		return tooLarge(limit)
	}
	if encoding := e.request.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return huma.Error415UnsupportedMediaType("the body must not be compressed")
	}
	var in incoming
	defer b.repay(&in.loan)
	defer in.recycle()
	if err := in.receive(e, b, limit); err != nil {
		return err
	}
	body := in.pieces[0]
	if len(in.pieces) > 1 {
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		body = in.join(buffer)
	}
	return use(bytes.TrimPrefix(body, []byte("\ufeff")))
}

// incoming is a body in pieces, so that it takes memory only as fast as it arrives.
type incoming struct {
	pieces [][]byte
	size   int64
	loan   loan
}

func (in *incoming) receive(e *exchange, budget *bodyBudget, limit int64) error {
	from := http.MaxBytesReader(e.writer, e.request.Body, limit)
	most := limit
	if stated := e.request.ContentLength; stated >= 0 {
		most = stated
	}
	for whole := false; !whole; {
		err := in.readPiece(from)
		whole = errors.Is(err, io.EOF)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return tooLarge(limit)
		} else if err != nil && !whole {
			return huma.Error400BadRequest("the body could not be read: " + err.Error())
		}
		want := loan{held: in.size, claim: max(most, leastBodyBytes)}
		if whole {
			want.held = max(in.size, leastBodyBytes)
			want.claim = want.held
		}
		if !budget.borrow(e.request.Context(), &in.loan, want) {
			return retryLater(huma.Error429TooManyRequests(
				fmt.Sprintf("the bodies in progress have reached the limit of %d MiB; nothing was sent", budgetBytes>>20)))
		}
	}
	return nil
}

// readPiece is not io.ReadFull, whose error for a short read is also that of a body cut off.
func (in *incoming) readPiece(from io.Reader) (err error) {
	piece := pieces.Get().(*[pieceBytes]byte)
	filled := 0
	for filled < pieceBytes && err == nil {
		var n int
		n, err = from.Read(piece[filled:])
		filled += n
	}
	in.pieces = append(in.pieces, piece[:filled])
	in.size += int64(filled)
	return err
}

func (in *incoming) join(buffer *bytes.Buffer) []byte {
	buffer.Reset()
	buffer.Grow(int(in.size))
	for _, piece := range in.pieces {
		buffer.Write(piece)
	}
	in.recycle()
	return buffer.Bytes()
}

func (in *incoming) recycle() {
	for _, piece := range in.pieces {
		pieces.Put((*[pieceBytes]byte)(piece[:pieceBytes]))
	}
	in.pieces = nil
}

func tooLarge(limit int64) error {
	return huma.Error413RequestEntityTooLarge(fmt.Sprintf("the body is over the limit of %d MiB; split it", limit>>20))
}

// describeBody documents a registered operation's body. Told of it sooner, huma would read it.
func (r *routes) describeBody(op huma.Operation, body *huma.RequestBody) {
	path := r.api.OpenAPI().Paths[op.Path]
	cmp.Or(path.Post, path.Put).RequestBody = body
}

func jsonBody(description string, schema *huma.Schema) *huma.RequestBody {
	return &huma.RequestBody{Description: description, Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
}
