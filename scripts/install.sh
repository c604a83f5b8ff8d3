#!/bin/sh
# Installs runpane and runpaned from a release.
set -eu

usage='usage: install.sh [--from URL|FOLDER] [--version X.Y.Z] [--bin-dir FOLDER]'
die() {
	# A message may quote an address that has a password.
	printf 'install.sh: %s\n' "$*" | sed 's|\(://[^:/@]*\):.*@|\1:xxxxx@|' >&2
	exit 1
}

from='' version='' bin=$HOME/.local/bin
while [ $# -gt 0 ]; do
	case $1 in
	--help | -h) echo "$usage" && exit ;;
	--from) from=${2:?$usage} ;;
	--version) version=${2:?$usage} ;;
	--bin-dir) bin=${2:?$usage} ;;
	*) die "$usage" ;;
	esac
	shift 2
done
version=${version#v}
[ "$version" != latest ] || version=
if [ -z "$from" ]; then
	from=$(dirname "$0")
	[ -f "$from/checksums.txt" ] || die "there is no public release yet; give --from a URL, or a folder that 'make dist' has filled"
fi

case $(uname -s) in
Linux) os=linux ;;
Darwin) os=darwin ;;
*) die "there is no release for $(uname -s); on Windows, run this in WSL" ;;
esac
case $(uname -m) in
x86_64 | amd64) arch=amd64 ;;
aarch64 | arm64) arch=arm64 ;;
*) die "there is no release for $(uname -m); build one with 'make build'" ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
fetch() {
	case $from in
	https://*) curl -fsSL --proto-redir =https -o "$work/$1" "${from%/}/$1" ;;
	http://127.0.0.1:* | http://localhost:*) curl -fsS -o "$work/$1" "${from%/}/$1" ;;
	*://*) die "$from is not https, so a release from it could not be trusted" ;;
	*) cp "$from/$1" "$work/$1" ;;
	esac || die "$1 could not be fetched from $from"
}

choose() {
	fetch checksums.txt
	# A release sorts after its pre-releases, because ~ sorts first.
	tr -d '\r*' <"$work/checksums.txt" |
		awk -v tail="_${os}_$arch.tar.gz" -v wanted="$version" '
			{ split($2, part, "_"); v = part[2] }
			$2 == "panemesh_" v tail && v !~ "/" && (wanted == "" || v == wanted) { sub("-", "~", v); print v, $1, $2 }' |
		sort -V | tail -n 1 >"$work/chosen"
	[ -s "$work/chosen" ] || die "$from has no release ${version:+$version }for $os/$arch"
}

if [ -z "$version" ]; then
	choose
elif ! (choose) 2>"$work/why"; then
	# An older release may be in a folder of its own.
	from=${from%/}/v$version
	(choose) 2>/dev/null || { cat "$work/why" >&2 && exit 1; }
fi
read -r _ sum name <"$work/chosen"

fetch "$name"
got=$(sha256sum "$work/$name" 2>/dev/null || shasum -a 256 "$work/$name")
[ "${got%% *}" = "$sum" ] || die "$name does not match its checksum, so nothing was installed"
tar -xzf "$work/$name" -C "$work" --strip-components 1
# It swaps the programs, restarts a running daemon, and goes back if that fails.
"$work/runpane" install client --bin-dir "$bin"
echo 'Next: runpane setup'
