package settings

import (
	"errors"
	"net/url"
)

// Notifications says how a person is told that an agent is blocked, reports or fails.
type Notifications struct {
	// Desktop is nil to notify only where there is a display.
	Desktop *bool `toml:"desktop"`
	// Terminal is nil for true: the dashboard rings and notifies through its terminal.
	Terminal *bool   `toml:"terminal"`
	Webhook  Address `toml:"webhook"`
}

// Address is an http or https URL, or empty.
type Address string

func (a Address) check() error {
	if u, err := url.Parse(string(a)); a != "" && (err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New(`notifications.webhook must be an address such as "https://ntfy.sh/TOPIC"`)
	}
	return nil
}
