package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// Decode reads one JSON document into v. An unknown field is an error, since
// ignoring it would mean doing something other than what was asked.
func Decode(data []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	err := d.Decode(v)
	if err == nil {
		if _, err := d.Token(); !errors.Is(err, io.EOF) {
			return Errorf(CodeInvalid, "invalid JSON: there is more after the first value")
		}
		return nil
	}
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return Errorf(CodeInvalid, "invalid JSON on line %d: %v", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	case errors.As(err, &mismatch) && mismatch.Field == "":
		return Errorf(CodeInvalid, "invalid JSON: expected an object, not %s", mismatch.Value)
	case errors.As(err, &mismatch):
		return Errorf(CodeInvalid, "invalid JSON: %q cannot be of type %s", mismatch.Field, mismatch.Value)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Errorf(CodeInvalid, "invalid JSON: it ends too early")
	}
	e := Errorf(CodeInvalid, "invalid JSON: %s", strings.TrimPrefix(err.Error(), "json: "))
	if strings.Contains(e.Message, "unknown field") {
		e.Next = "check its spelling; if it is right, upgrade the daemon that serves the request (this one is " + Version + ")"
	}
	return e
}
