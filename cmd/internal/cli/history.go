package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"panemesh/api"
	"panemesh/internal/escape"
)

// printLog prints a long log as it arrives, so that neither side holds all of it.
func printLog(ctx context.Context, s *session, req *api.LogRequest) error {
	req.Streams = true
	out := &logPrinter{to: s.Out, asJSON: s.json}
	res, err := api.Log.Open(ctx, s, req, api.IO{Out: out})
	switch {
	case !s.json || !out.hasBegun:
		return s.printOrFail(res, err)
	case err != nil:
		// What has been printed still becomes one document, with the failure in it.
		_ = out.endJSON("", api.Failure{Error: api.AsError(err)}) // Standard error still gets it.
		s.json = false
		return err
	}
	return out.endJSON(res.Output, struct {
		*api.LogResult
		// This hides the field that has been printed.
		Output string `json:"output,omitempty"`
	}{LogResult: res})
}

// logPrinter prints whole lines, since the stream may cut a character in two. The daemon ends it with a whole line.
// As JSON, they are the start of the result's first field.
type logPrinter struct {
	to       io.Writer
	asJSON   bool
	hasBegun bool
	pending  []byte
}

func (l *logPrinter) Write(data []byte) (int, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	var err error
	if end > 0 {
		err = l.print(string(append(l.pending, data[:end]...)))
		l.pending = l.pending[:0]
	}
	l.pending = append(l.pending, data[end:]...)
	return len(data), err
}

func (l *logPrinter) print(text string) error {
	if !l.asJSON {
		_, err := io.WriteString(l.to, escape.Prose(text))
		return err
	}
	if !l.hasBegun {
		l.hasBegun = true
		if _, err := io.WriteString(l.to, "{\n  \"output\": \""); err != nil {
			return err
		}
	}
	quoted := bytes.TrimSpace(indentedJSON(text))
	_, err := l.to.Write(quoted[1 : len(quoted)-1])
	return err
}

// endJSON prints the rest of the output, and then the fields of an object.
func (l *logPrinter) endJSON(rest string, fields any) error {
	printErr := l.print(rest)
	_, err := fmt.Fprintf(l.to, "\",%s", indentedJSON(fields)[1:])
	return cmp.Or(printErr, err)
}

func indentedJSON(v any) []byte {
	var text bytes.Buffer
	_ = encodeJSON(&text, v) // Results always encode.
	return text.Bytes()
}
