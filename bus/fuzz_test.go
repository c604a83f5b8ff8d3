package bus

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"panemesh/api"
)

// FuzzEntry demands that a record which is admitted from a peer can speak only for that
// peer, and has a safe subject and file name.
func FuzzEntry(f *testing.F) {
	origin, other := api.TokenFrom("peer"), api.TokenFrom("other")
	for _, c := range [][3]string{
		{origin, api.KindPane, api.MakeID(api.KindPane, origin, "a")}, {origin, api.KindPane, api.MakeID(api.KindPane, other, "a")},
		{other, api.KindMachine, other}, {origin, api.KindMachine, other}, {origin, "a.*", "../>"}, {origin, "later", "É"}, {origin, "", ""},
	} {
		raw, err := json.Marshal(api.Record{Format: api.Format, Origin: c[0], Kind: c[1], ID: c[2], Value: fmt.Appendf(nil, `{"id":%q,"later":1}`, c[2])})
		must(f, err)
		f.Add(raw)
	}
	subject := regexp.MustCompile(`^j\.` + origin + `(\.[a-z0-9_~-]{1,64}){2}$`)
	f.Fuzz(func(t *testing.T, raw []byte) {
		e, err := parseEntry(raw, Live)
		if err != nil || e.check(origin) != nil {
			return
		}
		if path := files("state").path(e); e.isMarker() || !subject.MatchString(e.subject()) || filepath.Dir(filepath.Dir(path)) != "state" {
			t.Errorf("it has the subject %q and the file %q", e.subject(), path)
		}
		if pane, ok := ValueOf[api.PaneRecord](e); ok {
			if _, owner, isID := api.ParseID(pane.ID); pane.ID != e.ID || isID && owner != origin {
				t.Errorf("it speaks for %s", pane.ID)
			}
		}
		// A tombstone is made by writing the record again.
		again, err := newEntry(e.Record, Replaced)
		must(t, err)
		if again, err = parseEntry(again.raw, Live); err != nil || again.key() != e.key() || again.Rev != e.Rev {
			t.Errorf("written again it is %s (%v)", again.raw, err)
		}
	})
}
