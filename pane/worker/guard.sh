# The git of a read-only worker. It passes on what only reads, and all that is
# aimed at another repository than $repo. It prevents accidents; it is no sandbox.
# shellcheck shell=sh disable=SC2154

# reads succeeds if a subcommand with its arguments changes nothing in the repository.
reads() {
	verb=$1
	shift
	case $verb in
	annotate | archive | blame | cat-file | check-attr | check-ignore | check-mailmap | check-ref-format | cherry | clone | \
		count-objects | describe | diff | diff-files | diff-index | diff-tree | for-each-ref | grep | help | log | ls-files | \
		ls-remote | ls-tree | merge-base | name-rev | range-diff | rev-list | rev-parse | shortlog | show | show-branch | \
		show-ref | status | var | verify-commit | verify-tag | version | whatchanged) return 0 ;;
	init) for arg; do case $arg in -* | .) ;; *) return 0 ;; esac done ;;
	apply) for arg; do case $arg in --check | --stat | --numstat) return 0 ;; esac done ;;
	branch | tag) lists "$@" && return 0 ;;
	config) queries "$@" && return 0 ;;
	symbolic-ref) case "$*" in HEAD | "--short HEAD" | "-q HEAD" | "--quiet HEAD" | *"--short "*HEAD | *"--short -q HEAD") return 0 ;; esac ;;
	reflog) case $1 in expire | delete | drop | write) ;; *) return 0 ;; esac ;;
	remote) case "$*" in "" | -v | --verbose | show* | get-url* | "-v show"*) return 0 ;; esac ;;
	notes) case $1 in "" | list | show) return 0 ;; esac ;;
	submodule) case $1 in "" | status | summary) return 0 ;; esac ;;
	stash | worktree | sparse-checkout) case $1 in list | show) return 0 ;; esac ;;
	lfs) case $1 in ls-files | status | env | version) return 0 ;; esac ;;
	esac
	[ "$1" = --help ] || [ "$*" = -h ]
}

# lists succeeds for the forms of branch and tag that only list.
lists() {
	listing='' named='' value=''
	for arg; do
		if [ -n "$value" ]; then
			value=''
			continue
		fi
		case $arg in
		-l | --list | --show-current | --contains* | --no-contains* | --merged* | --no-merged* | --points-at* | -n | -n[0-9]*) listing=1 ;;
		--sort | --format) value=1 ;;
		-a | -r | -v | -vv | -av | -avv | -rv | -i | --all | --remotes | --verbose | --sort=* | --format=* | --color* | --no-color | --column* | --no-column) ;;
		-*) return 1 ;;
		*) named=1 ;;
		esac
	done
	[ -n "$listing" ] || [ -z "$named" ]
}

# queries succeeds for the forms of config that only read.
queries() {
	case $1 in get | list) return 0 ;; set | unset | edit | rename-section | remove-section) return 1 ;; esac
	words=0
	for arg; do
		case $arg in
		--get | --get-* | -l | --list) return 0 ;;
		--unset* | --add | --replace-all | --rename-section | --remove-section | -e | --edit) return 1 ;;
		-*) ;;
		*) words=$((words + 1)) ;;
		esac
	done
	[ "$words" -le 1 ]
}

# allowed counts git's own options in $options, and succeeds if the rest only reads.
allowed() {
	options=0
	while [ $# -gt 0 ]; do
		case $1 in
		-C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source)
			[ $# -gt 1 ] || return 0
			options=$((options + 2))
			shift 2
			;;
		--help | --version | -h | -v) return 0 ;;
		-*)
			options=$((options + 1))
			shift
			;;
		*)
			reads "$@"
			return
			;;
		esac
	done
}

# aim prints the repository that a command would act on, by giving git only its own options.
aim() {
	total=$# i=0
	for arg; do
		i=$((i + 1))
		[ "$i" -le "$options" ] && set -- "$@" "$arg"
	done
	shift "$total"
	"$git" "$@" rev-parse --path-format=absolute --git-common-dir 2>/dev/null
}

if allowed "$@"; then
	# Otherwise status would rewrite the index.
	GIT_OPTIONAL_LOCKS=0 exec "$git" "$@"
fi
if [ "$(aim "$@")" -ef "$(unset GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE; options=2; aim -C "$repo")" ]; then
	echo "git $verb is refused: this worker is read-only, and that could change $repo. Say in your report what should change." >&2
	exit 1
fi
exec "$git" "$@"
