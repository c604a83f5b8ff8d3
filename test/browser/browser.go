// Package browser drives a real, headless Chromium through the few DevTools calls
// that the tests need. chromedp would add minutes of compiling to every check.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"panemesh/test/harness"
)

// Browser has one tab. An exception that its page does not catch fails the test.
type Browser struct {
	t       *testing.T
	conn    *websocket.Conn
	session string
	calls   int
}

type params = map[string]any

// Start runs a Chromium that can reach 127.0.0.1 and what the rules, such as "MAP name 127.0.0.1:80", send there.
func Start(t *testing.T, rules ...string) *Browser {
	t.Helper()
	profile := t.TempDir()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server", "--hide-scrollbars", "--remote-debugging-port=0", "--user-data-dir=" + profile,
		"--host-resolver-rules=" + strings.Join(append(rules, "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"), ", "),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(harness.Need(t, "chromium"), args...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+profile), &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	var address []string
	harness.Eventually(t, "Chromium's DevTools", func() bool {
		text, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		address = strings.Fields(string(text))
		return len(address) == 2
	})
	conn, _, err := websocket.Dial(t.Context(), "ws://127.0.0.1:"+address[0]+address[1], nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	b := &Browser{t: t, conn: conn}
	var tab struct{ TargetID, SessionID string }
	b.must("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.must("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.must("Runtime.enable", nil, nil)
	b.must("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	return b
}

func (b *Browser) call(method string, with params, result any) error {
	ctx, cancel := context.WithTimeout(b.t.Context(), harness.Patience)
	defer cancel()
	b.calls++
	err := wsjson.Write(ctx, b.conn, struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.calls, b.session, method, with})
	for err == nil {
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		switch err = wsjson.Read(ctx, b.conn, &message); {
		case message.Method == "Runtime.exceptionThrown":
			b.t.Errorf("the page threw %s", message.Params)
		case message.ID != b.calls:
		case message.Error != nil:
			return fmt.Errorf("%s", message.Error)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
	return err
}

func (b *Browser) must(method string, with params, result any) {
	b.t.Helper()
	if err := b.call(method, with, result); err != nil {
		b.t.Fatalf("%s: %v", method, err)
	}
}

// Emulate sets the window's size and colour scheme. A narrow one is a phone's.
func (b *Browser) Emulate(width, height int, scale float64, scheme string) {
	phone := width < 600
	b.must("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": scale, "mobile": phone}, nil)
	b.must("Emulation.setTouchEmulationEnabled", params{"enabled": phone}, nil)
	b.must("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Open goes to an address.
func (b *Browser) Open(url string) { b.must("Page.navigate", params{"url": url}, nil) }

// Eval returns the JSON of an expression's value, or "" if it has none, as while a page loads.
func (b *Browser) Eval(expression string) string {
	var got struct {
		Result struct{ Value json.RawMessage }
	}
	_ = b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &got)
	return string(got.Result.Value)
}

// Await waits until an expression is true.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(harness.Patience); b.Eval("Boolean("+expression+")") != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s; the page shows %s", expression, b.Eval("document.body.innerText"))
		}
	}
}

func holding(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && !e.closest('[inert]') && e.textContent.includes(%q))", selector, text)
}

// AwaitText waits until an element that is shown holds a text.
func (b *Browser) AwaitText(selector, text string) {
	b.t.Helper()
	b.Await(holding(selector, text))
}

// Box is a rectangle of the window.
type Box struct{ X, Y, Width, Height float64 }

// Find waits for an element that holds a text, and says where it is.
func (b *Browser) Find(selector, text string) Box {
	b.t.Helper()
	b.AwaitText(selector, text)
	return harness.Decode[Box](b.t, b.Eval("(e => (e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON()))("+holding(selector, text)+")"))
}

// Click presses the mouse in the middle of an element.
func (b *Browser) Click(selector, text string) {
	b.t.Helper()
	box := b.Find(selector, text)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.must("Input.dispatchMouseEvent", params{"type": kind, "x": box.X + box.Width/2, "y": box.Y + box.Height/2, "button": "left", "clickCount": 1}, nil)
	}
}

// Type presses a key for each character, and Enter for a newline.
func (b *Browser) Type(text string) {
	for _, r := range text {
		key := params{"type": "keyDown", "key": string(r), "text": string(r)}
		if r == '\n' {
			key["key"], key["text"] = "Enter", "\r"
		}
		b.must("Input.dispatchKeyEvent", key, nil)
	}
}

// Screenshot saves the window as a PNG.
func (b *Browser) Screenshot(path string) {
	var shot struct{ Data []byte }
	b.must("Page.captureScreenshot", nil, &shot)
	if err := os.WriteFile(path, shot.Data, 0o644); err != nil {
		b.t.Fatal(err)
	}
}
