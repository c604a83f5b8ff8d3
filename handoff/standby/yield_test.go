package standby

import (
	"context"
	"errors"
	"testing"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/datadir"
	"panemesh/pane/roster"
)

type onlyDevbox struct{ api.Directory }

func (onlyDevbox) Locate(string) api.Located { return api.Located{Machine: "devbox"} }

func TestATakeoverIsKnownOnlyWithAllOfTheStandbysRecords(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func() *bus.Bus {
		b, err := bus.Open(bus.Options{Dir: datadir.Dir(t.TempDir())})
		must(err)
		t.Cleanup(func() { must(b.Close()) })
		return b
	}
	laptop, devbox := open(), open()
	here, there := laptop.MachineID(), devbox.MachineID()
	copyRecords := func() {
		current := errors.New("current")
		err := devbox.Export(t.Context(), laptop.Position(there), func(batch api.Batch) error {
			if must(laptop.Import(there, batch)); batch.Current {
				return current
			}
			return nil
		})
		if !errors.Is(err, current) {
			t.Fatal(err)
		}
	}
	s := &source{Config: &Config{Bus: laptop, Roster: &roster.Roster{Bus: laptop, Machines: onlyDevbox{}}}}
	over, cancel := context.WithCancel(t.Context())
	cancel()

	newPane := api.PaneRecord{ID: api.MakeID(api.KindPane, there, "task")}
	must(devbox.Put(newPane, api.Event{}))
	s.theirRecords = devbox.OwnSeq()
	must(s.awaitRecords(over, there))

	must(laptop.Put(api.PaneRecord{ID: api.MakeID(api.KindPane, here, "task"), Moved: &api.Move{TakenOver: true, PaneID: newPane.ID}}, api.Event{}))
	if err := s.awaitRecords(over, there); !api.Is(err, api.CodeUnreachable) {
		t.Errorf("with none of the records: %v", err)
	}
	copyRecords()
	must(devbox.Put(api.PanelRecord{ID: api.MakeID(api.KindPanel, there, "agent"), PaneID: newPane.ID}, api.Event{}))
	s.theirRecords = devbox.OwnSeq()
	if err := s.awaitRecords(over, there); !api.Is(err, api.CodeUnreachable) {
		t.Errorf("with the Pane's record and not its agent's: %v", err)
	}
	copyRecords()
	must(s.awaitRecords(over, there))
}
