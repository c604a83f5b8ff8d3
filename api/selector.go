package api

// Selector reads the names that users give to things, against the mesh view.
// A machine named in the request narrows the search.
type Selector interface {
	// PaneID returns the id of the Pane that an id, unique name or machine/name stands for.
	PaneID(c Common, selector string) (string, error)
	// Repos returns a test for the selected repository and its clones on other machines.
	Repos(c Common, s RepoSelector) (func(origin string, repoID int) bool, error)
}

// SessionSelector does the same for Sessions.
type SessionSelector interface {
	// SessionID returns the id of the Session that an id, unique name or machine/name stands for.
	SessionID(c Common, selector string) (string, error)
	// CallerSession returns the Session that a caller orchestrates, else the one that its Pane is in.
	CallerSession(from Standpoint) (SessionRecord, bool)
}
