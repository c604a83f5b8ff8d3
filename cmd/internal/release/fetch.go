package release

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"panemesh/api"
)

// FetchVerb has runpaned download the URL on its input. TLS would slow every start of runpane.
const FetchVerb = "fetch"

// fetch copies a file or URL to w.
func fetch(ctx context.Context, location string, w io.Writer, limit int64) error {
	bounded := &boundedWriter{w: w, left: limit}
	var err error
	if strings.Contains(location, "://") {
		err = fetchURL(ctx, location, bounded)
	} else {
		err = fetchFile(location, bounded)
	}
	switch {
	case bounded.left < 0:
		return api.Errorf(api.CodeTooLarge, "%s is larger than %d MiB", Redacted(location), limit>>20)
	case bounded.err != nil:
		return bounded.err
	}
	return err
}

func fetchFile(path string, w io.Writer) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}

func fetchURL(ctx context.Context, address string, w io.Writer) error {
	// The parser's own message would quote the password.
	if _, err := url.Parse(address); err != nil {
		return api.Errorf(api.CodeInvalid, "the source of releases is no valid URL").WithNext("correct it; a password in it must be percent-encoded")
	}
	program, err := Daemon()
	if err == nil {
		var failure bytes.Buffer
		cmd := exec.CommandContext(ctx, program, FetchVerb)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(address), w, &failure
		err = cmd.Run()
		if reason := new(api.Error); json.Unmarshal(failure.Bytes(), reason) == nil {
			return reason
		}
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("the download did not finish: %w", ctx.Err())
	}
	return api.Errorf(api.CodeFailed, "runpaned does the downloading, and did not run: %v", err).
		WithNext("install again with the release's install.sh, or give --from a folder")
}

// boundedWriter fails past a size, and remembers why it failed.
type boundedWriter struct {
	w    io.Writer
	left int64
	err  error
}

func (b *boundedWriter) Write(p []byte) (n int, _ error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, io.ErrShortWrite
	}
	n, b.err = b.w.Write(p)
	return n, b.err
}
