package panel

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"panemesh/api"
)

var keyBytes = map[string]string{
	"enter": "\r", "return": "\r", "escape": "\x1b", "esc": "\x1b", "tab": "\t", "shift-tab": "\x1b[Z",
	"backspace": "\x7f", "space": " ", "comma": ",",
	"insert": "\x1b[2~", "delete": "\x1b[3~", "page-up": "\x1b[5~", "page-down": "\x1b[6~",
	"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS", "f5": "\x1b[15~", "f6": "\x1b[17~",
	"f7": "\x1b[18~", "f8": "\x1b[19~", "f9": "\x1b[20~", "f10": "\x1b[21~", "f11": "\x1b[23~", "f12": "\x1b[24~",
}

// cursorKeys end in these letters, after a prefix that the program chooses.
var cursorKeys = map[string]byte{"up": 'A', "down": 'B', "right": 'C', "left": 'D', "home": 'H', "end": 'F'}

// encodeKeys returns the bytes of each key in a list, or an error if any is unknown.
func encodeKeys(list string, appCursor bool) ([]string, error) {
	names := strings.Split(list, ",")
	if list == "," {
		names = []string{","}
	}
	keys := make([]string, len(names))
	for i, name := range names {
		var ok bool
		if keys[i], ok = encodeKey(name, appCursor); !ok {
			return nil, api.Errorf(api.CodeInvalid, "there is no key %q; nothing was typed", name).WithNext("runpane help panels input")
		}
	}
	return keys, nil
}

func encodeKey(name string, appCursor bool) (string, bool) {
	if name != " " {
		name = strings.TrimSpace(name)
	}
	if utf8.RuneCountInString(name) == 1 {
		return name, true
	}
	lower := strings.ToLower(name)
	if key, ok := keyBytes[lower]; ok {
		return key, true
	}
	if letter, ok := cursorKeys[lower]; ok {
		if appCursor {
			return fmt.Sprintf("\x1bO%c", letter), true
		}
		return fmt.Sprintf("\x1b[%c", letter), true
	}
	if strings.HasPrefix(lower, "alt-") {
		key, ok := encodeKey(name[len("alt-"):], appCursor)
		return "\x1b" + key, ok
	}
	switch rest, ok := strings.CutPrefix(lower, "ctrl-"); {
	case ok && rest == "space":
		return "\x00", true
	case ok && len(rest) == 1 && (rest[0] >= 'a' && rest[0] <= 'z' || strings.Contains(`@[\]^_`, rest)):
		return string(rune(rest[0] & 0x1f)), true
	}
	return "", false
}
