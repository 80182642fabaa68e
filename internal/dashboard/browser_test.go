//go:build browser

package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/internal/cli"
	"github.com/crowdstream/crowdstream/internal/testkit"
)

// browser is one tab. Anything that it logs, such as an exception or a breach of the page's
// policy, fails the test, except its own hints and a refusal from the server.
type browser struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		if path, err = exec.LookPath("google-chrome"); err != nil {
			t.Skip("neither chromium nor google-chrome is on the PATH")
		}
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b, messages := browser{t, ctx}, chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Type != "debug" && !strings.Contains(message.Text, "the server responded with a status of") {
				t.Errorf("the browser logged: %s", message.Text)
			}
		}
	})
	t.Cleanup(func() { closeTab(); quit(); stop(); listening.Wait() })
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b browser, format string, texts ...string) T {
	b.Helper()
	literals := make([]any, len(texts))
	for i, text := range texts {
		literals[i], _ = json.Marshal(text)
	}
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, literals...)))
	require.NoError(b, err)
	return value
}

func (b browser) text(selector string) string {
	return evaluate[string](b, `[...document.querySelectorAll(%s)].map(element => element.textContent).join('\n')`, selector)
}

func (b browser) await(what string, done func() bool) {
	b.Helper()
	testkit.Eventually(b, time.Minute, func() error {
		if done() {
			return nil
		}
		return fmt.Errorf("gave up waiting for %s on a page that says:\n%s", what, b.text("#app"))
	})
}

// see waits until the elements that match hold the text, and checks that the page fits its window.
func (b browser) see(selector, text string) {
	b.Helper()
	b.await(selector+" to show "+text, func() bool { return strings.Contains(b.text(selector), text) })
	require.NotRegexp(b, `NaN|undefined|\[object`, b.text("#app"))
	require.Zero(b, evaluate[int](b, `document.querySelectorAll('#app script, #app img').length`), "text became markup")
	require.Zero(b, evaluate[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`), "the page scrolls sideways")
}

// click presses the mouse on the first element that matches and holds the text.
func (b browser) click(selector, text string) {
	b.Helper()
	b.see(selector, text)
	centre := evaluate[[2]float64](b, `{
		const element = [...document.querySelectorAll(%s)].find(element => element.textContent.includes(%s));
		element.scrollIntoView({block: 'center'});
		const box = element.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, selector, text)
	b.do(chromedp.MouseClickXY(centre[0], centre[1]))
}

func (b browser) submit(field, text string) {
	b.Helper()
	b.await("a field named "+field, func() bool { return evaluate[bool](b, `document.getElementsByName(%s).length > 0`, field) })
	evaluate[bool](b, `{ const [input] = document.getElementsByName(%s); input.value = %s; input.focus(); true }`, field, text)
	b.do(chromedp.KeyEvent("\r"))
}

// background runs a command until the test ends, and returns the address that it prints.
func background(t *testing.T, args ...string) (url string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { cli.Run(t.Context(), args, &cli.Streams{Out: log, Err: log}) })
	t.Cleanup(func() { running.Wait(); log.Close() })
	require.Eventually(t, func() bool {
		printed, _ := os.ReadFile(log.Name())
		url = regexp.MustCompile(`http://[\d.:]+`).FindString(string(printed))
		return url != ""
	}, time.Minute, 50*time.Millisecond)
	return url
}
