package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
)

const unstated = -1

// readBody returns the status that a request with this body and Content-Length would get.
func readBody(budget *bodyBudget, body io.Reader, length, limit int64, use func([]byte)) int {
	request := httptest.NewRequest(http.MethodPost, "/", body)
	request.ContentLength = length
	err := budget.read(&exchange{request, httptest.NewRecorder()}, limit, func(body []byte) error { use(body); return nil })
	if problem, ok := errors.AsType[huma.StatusError](err); ok {
		return problem.GetStatus()
	}
	return http.StatusOK
}

func ignoreBody([]byte) {}

// pause is a place in a body where its sender waits until the channel is closed.
type pause chan struct{}

func (p pause) Read([]byte) (int, error) {
	<-p
	return 0, io.EOF
}

var largestBody = sync.OnceValue(func() []byte { return bytes.Repeat([]byte("0123456"), maxBatchBytes/7) })

// upload sends the largest body, and pauses after some bytes.
func upload(t *testing.T, budget *bodyBudget, length int64, sent int, resume pause) int {
	whole := largestBody()
	body := io.MultiReader(bytes.NewReader(whole[:sent]), resume, bytes.NewReader(whole[sent:]))
	return readBody(budget, body, length, maxBatchBytes, func(got []byte) { assert.True(t, bytes.Equal(whole, got)) })
}

func TestBodiesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBodyBudget()
		small := func(length, limit int64) int {
			return readBody(budget, strings.NewReader("12345"), length, limit, ignoreBody)
		}
		assert.Equal(t, []int{413, 413, 200}, []int{small(5, 4), small(unstated, 4), small(unstated, 5)})
		cut := io.MultiReader(strings.NewReader("{}"), iotest.ErrReader(io.ErrUnexpectedEOF))
		assert.Equal(t, http.StatusBadRequest, readBody(budget, cut, 5, 5, ignoreBody))

		readBody(budget, bytes.NewReader(make([]byte, budgetBytes)), unstated, budgetBytes, func([]byte) {
			assert.Equal(t, http.StatusTooManyRequests, small(5, 5))
		})
		assert.Equal(t, http.StatusOK, small(5, 5))
	})
}

func TestStalledUploadsHoldOnlyWhatTheySent(t *testing.T) {
	for _, length := range []int64{unstated, int64(len(largestBody()))} {
		for sent, other := range map[int]int{1: len(largestBody()), 20 << 20: 10 << 20} {
			synctest.Test(t, func(t *testing.T) {
				budget, resume := newBodyBudget(), make(pause)
				var uploads sync.WaitGroup
				for range 2 {
					uploads.Go(func() { assert.Equal(t, http.StatusOK, upload(t, budget, length, sent, resume)) })
				}
				synctest.Wait()
				assert.Equal(t, http.StatusOK, readBody(budget, bytes.NewReader(largestBody()[:other]), unstated, maxBatchBytes, ignoreBody))
				close(resume)
				uploads.Wait()
			})
		}
	}
}

func TestLargeUploadsDoNotWaitForEachOtherForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget, resume := newBodyBudget(), make(pause)
		var uploads sync.WaitGroup
		for range 4 {
			uploads.Go(func() { assert.Equal(t, http.StatusOK, upload(t, budget, unstated, budgetBytes/4, resume)) })
		}
		synctest.Wait()
		close(resume)
		uploads.Wait()
		assert.EqualValues(t, budgetBytes, budget.free)
	})
}
