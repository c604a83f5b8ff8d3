package tracker

import (
	"slices"
	"time"

	"panemesh/agent/hook"
	"panemesh/api"
)

const (
	// shellGrace is how long a turn waits for background work that may never end, such as a server.
	shellGrace = 30 * time.Second
	// noticeGrace is how long an idle agent may take to hear of a task that has ended. It never hears of one that it stopped.
	noticeGrace = 3 * time.Second
)

func indexOfTask(tasks []hook.Task, id string) int {
	return slices.IndexFunc(tasks, func(task hook.Task) bool { return task.ID == id })
}

// tasksStarted gives tasks to the turns that are running.
func (t *Tracker) tasksStarted(tasks ...hook.Task) {
	for _, turn := range t.Open {
		for _, task := range tasks {
			if turn.Stage == Running && indexOfTask(turn.Tasks, task.ID) < 0 {
				turn.Tasks = append(turn.Tasks, task)
			}
		}
	}
}

// tasksListed takes the list of all that runs as a turn stops. A turn's task that is not in it loses its kind.
func (t *Tracker) tasksListed(running []hook.Task) {
	for _, task := range running {
		if indexOfTask(t.Tasks, task.ID) < 0 {
			t.tasksStarted(task)
		}
	}
	t.Tasks = running
	for _, turn := range t.Open {
		for i, task := range turn.Tasks {
			turn.Tasks[i] = hook.Task{ID: task.ID}
			if at := indexOfTask(running, task.ID); at >= 0 {
				turn.Tasks[i] = running[at]
			}
		}
	}
}

// tasksEnded takes the prompt by which an agent learns that tasks have ended. The turns that started them go on.
func (t *Tracker) tasksEnded(n hook.Note, at time.Time) {
	owned := false
	for _, turn := range slices.Clone(t.Open) {
		before := len(turn.Tasks)
		turn.Tasks = slices.DeleteFunc(turn.Tasks, func(task hook.Task) bool { return indexOfTask(n.Tasks, task.ID) >= 0 })
		if len(turn.Tasks) == before {
			continue
		}
		owned = true
		if turn.Stage == Waiting || turn.Stopped {
			turn.Stopped, turn.Outcome, turn.Message = false, "", ""
			t.heardPrompt(turn, n, at)
		}
	}
	if !owned {
		t.heardPrompt(nil, n, at)
	}
}

// These are the ids of the tasks that stand for work which only the screen tells of.
const (
	shownShells    = "screen"
	shownSubagents = "screen-subagents"
)

// seeShells gives a turn the shells that have appeared in the background since it began, and notes their end.
func (t *Tracker) seeShells(turn *Turn, s Sight, now time.Time) {
	if !s.Composer.IsPresent {
		return
	}
	// An older one may end and a new one start. Counting too many only costs a wait.
	if s.Shells.Awaited {
		turn.OtherShells = min(turn.OtherShells, s.Shells.Count)
	}
	if t.Verdict.State != api.Idle || turn.Command || turn.Stage == Staged || turn.Stage == Sent {
		return
	}
	i := indexOfTask(turn.Tasks, shownShells)
	ran := i >= 0 && turn.Tasks[i].Kind != ""
	switch runs := s.Shells.Count > turn.OtherShells; {
	case runs && !ran:
		turn.Tasks = []hook.Task{{ID: shownShells, Kind: "shell", Description: s.Shells.Words}}
		turn.At = now
	case ran && !runs:
		turn.Tasks = []hook.Task{{ID: shownShells}}
		turn.At = now
	}
}

// seeSubagents gives a running turn a task of no kind while the screen shows a subagent. The agent says that it works
// for as long as that does, so the turn only has to outlast the rest between the subagent's end and the reply to it.
func (turn *Turn) seeSubagents(s Sight) {
	if s.Subagents && turn.Stage == Running && len(turn.Tasks) == 0 {
		turn.Tasks = []hook.Task{{ID: shownSubagents}}
	}
}

// StopWaiting ends the turns that wait only for their tasks, which go on. It reports whether there was one.
func (t *Tracker) StopWaiting() (stopped bool) {
	for _, turn := range slices.Clone(t.Open) {
		if turn.Stage == Waiting {
			t.close(turn, api.ReasonInterrupted)
			stopped = true
		}
	}
	return stopped
}

// onlyBackground reports whether an agent that says it is working means only its tasks, and waits for a prompt.
func (t *Tracker) onlyBackground(c *clock, s Sight, report Claim) bool {
	if len(t.Tasks) == 0 || report.State != api.Working || t.Hook == nil || t.Hook.State != api.Idle || s.State != api.Idle {
		return false
	}
	return c.after(latest(latest(t.Hook.At, report.At), s.Since), hookDispute)
}

// awaitsTasks reports whether a waiting turn of an idle agent may still get another reply.
func (t *Tracker) awaitsTasks(c *clock, s Sight, turn *Turn) bool {
	report, _ := t.report()
	return slices.ContainsFunc(turn.Tasks, func(task hook.Task) bool {
		switch {
		case task.Kind == "":
			return !c.after(latest(t.Verdict.Since, turn.At), noticeGrace)
		case task.ID == shownShells && s.Shells.Shown && !s.Shells.Awaited:
			return false
		case (task.Kind == "subagent" || task.Kind == "workflow") && report.State == api.Working:
			return true
		}
		return !c.after(turn.At, shellGrace)
	})
}

// outcomeAfterTasks says how a turn ended that waits no longer. Without hooks, nothing announces the
// reply to the end of its tasks, so the agent's last word is taken for that.
func (t *Tracker) outcomeAfterTasks(s Sight, turn *Turn) string {
	if t.Hooked || len(turn.StillRunning()) > 0 {
		return api.ReasonDone
	}
	return t.outcome(s, turn)
}

// StillRunning names the background work that a turn has left behind.
func (turn *Turn) StillRunning() (tasks []api.BackgroundTask) {
	for _, task := range turn.Tasks {
		if task.Kind != "" && turn.Outcome != api.OutcomeExited {
			tasks = append(tasks, api.BackgroundTask{Kind: task.Kind, Description: task.Description})
		}
	}
	return tasks
}
