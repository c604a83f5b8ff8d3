#!/bin/sh
# The container's command: the daemon, and `workspace enable` at every start that has TS_AUTHKEY.
set -eu

# The key is for the login alone, and terminals must not inherit it.
key=${TS_AUTHKEY:-}
unset TS_AUTHKEY
(
	until runpane daemon status >/dev/null 2>&1; do sleep 0.2; done
	set -- ${PANE_HOSTNAME:+--hostname "$PANE_HOSTNAME"} ${TS_CONTROL_URL:+--control-url "$TS_CONTROL_URL"}
	if [ -n "$key" ]; then
		TS_AUTHKEY=$key runpane workspace enable "$@"
	elif runpane daemon status --json | grep -q '"enabled": false'; then
		echo "TS_AUTHKEY is not set. To log in with a browser, run in the container: runpane workspace enable $*"
	fi
) &
exec runpane daemon run
