#!/bin/sh
# Builds a release into dist/. `make dist` runs it, and sets VERSION, TARGETS, DISTFLAGS and NFPM.
set -eu
cd "$(dirname "$0")/.."

rm -rf dist
for target in $TARGETS; do
	os=${target%/*} arch=${target#*/}
	name=panemesh_${VERSION}_${os}_$arch
	echo "$name"
	mkdir -p "dist/$name/docs"
	GOOS=$os GOARCH=$arch CGO_ENABLED=0 go build ${DISTFLAGS:+"$DISTFLAGS"} -buildvcs=false \
		-ldflags "-s -w -X panemesh/api.Version=$VERSION" -o "dist/$name/" ./cmd/runpane ./cmd/runpaned
	cp LICENSE README.md CHANGELOG.md CONTRIBUTING.md "dist/$name/"
	cp -R docs/*.md docs/img "dist/$name/docs/"
	COPYFILE_DISABLE=1 tar -czf "dist/$name.tar.gz" -C dist "$name"
	if [ "$os" = linux ]; then
		for format in deb rpm; do
			ARCH=$arch PROGRAMS=dist/$name $NFPM package --config scripts/nfpm.yaml --packager $format --target "dist/$name.$format" >/dev/null
		done
	fi
	rm -r "dist/$name"
done

cp scripts/install.sh dist/
cd dist
if command -v sha256sum >/dev/null; then sha256sum panemesh_*; else shasum -a 256 panemesh_*; fi >checksums.txt
cat checksums.txt
