package worktree

import (
	"net/url"
	"strings"
)

// remoteName turns any spelling of an address into host/owner/name. A local
// path, which means nothing on another machine, gives "".
func remoteName(address string) string {
	var host, path string
	if strings.Contains(address, "://") {
		u, err := url.Parse(withoutSecret(address))
		if err != nil {
			return ""
		}
		host, path = u.Hostname(), u.Path
	} else if before, after, ok := strings.Cut(address, ":"); ok && !strings.Contains(before, "/") {
		host, path = before[strings.LastIndex(before, "@")+1:], after
	}
	if host == "" {
		return ""
	}
	return strings.ToLower(host) + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

// OwnerAndName returns the last two parts of a remote's address, which all its spellings share.
func OwnerAndName(address string) string {
	path := address
	if name := remoteName(address); name != "" {
		_, path, _ = strings.Cut(name, "/")
	}
	parts := fields(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"), '/')
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

// withoutSecret takes a password or a token out of an address.
// It does not use url.Parse, which refuses passwords that git takes, such as one with a % or a space.
func withoutSecret(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return address
	}
	if user, _, _ := strings.Cut(authority[:at], ":"); strings.Contains(scheme, "ssh") {
		return scheme + "://" + user + rest[at:]
	}
	return scheme + "://" + rest[at+1:]
}
