package lock

import (
	"panemesh/api"
	"panemesh/bus"
)

// sessionOf returns the id of a caller's Session, or nothing.
func (s *Service) sessionOf(from api.Standpoint) string {
	if from.PaneID+from.SessionID == "" {
		return ""
	}
	session, _ := s.Sessions.CallerSession(from)
	return session.ID
}

// homeOf returns the machine that grants a Session's locks, or nothing for no Session.
func homeOf(sessionID string) string {
	_, owner, _ := api.ParseID(sessionID)
	return owner
}

// within returns a claim on the same name in a Session, or in none.
func within(claim api.LockClaim, sessionID string) api.LockClaim {
	if claim.Scope, claim.SessionID = sessionScope, sessionID; sessionID == "" {
		claim.Scope = globalScope
	}
	return claim
}

// scopeToRelease aims a release at the Session that it names. Without one, a
// holder that has joined or left a Session since it took the lock still finds it.
func (s *Service) scopeToRelease(claim api.LockClaim, named string) (api.LockClaim, error) {
	if named != "" {
		id, err := s.Sessions.SessionID(api.Common{}, named)
		return within(claim, id), err
	}
	aimed := claim
	for _, held := range bus.All[api.LockRecord](s.Bus) {
		switch lock := held.Value; {
		case lock.Name != claim.Name || lock.Owner != claim.Owner:
		case lock.SessionID == claim.SessionID:
			return claim, nil
		case claim.Owner.PaneID != "":
			aimed = within(claim, lock.SessionID)
		}
	}
	return aimed, nil
}
