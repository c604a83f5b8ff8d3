package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"panemesh/api"
)

// fetch downloads for runpane, which links no TLS: to standard output, or a failure as JSON to standard error.
func fetch(ctx context.Context) error {
	// The address may hold a password, and arguments are public.
	location, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = download(ctx, string(location), os.Stdout)
	}
	if err != nil {
		return json.NewEncoder(os.Stderr).Encode(api.AsError(err))
	}
	return nil
}

func download(ctx context.Context, location string, w io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return api.Errorf(api.CodeInvalid, "%v", err)
	}
	if err := secure(req.URL); err != nil {
		return err
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errors.New("too many redirects")
		}
		return secure(next.URL)
	}}
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	switch res.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return api.Errorf(api.CodeNotFound, "%s does not exist", req.URL.Redacted())
	default:
		return fmt.Errorf("%s answered %s", req.URL.Redacted(), res.Status)
	}
	if _, err := io.Copy(w, res.Body); err != nil {
		return fmt.Errorf("fetching %s: %w", req.URL.Redacted(), err)
	}
	return nil
}

// secure refuses an address at which anybody on the way could replace both a file and its checksum.
func secure(u *url.URL) error {
	if host := u.Hostname(); u.Scheme == "https" || u.Scheme == "http" && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		return nil
	}
	return api.Errorf(api.CodeRefused, "%s is not https, so a release from it could not be trusted", u.Redacted()).WithNext("use an https address or a folder")
}
