name: panemesh
version: ${VERSION}
arch: ${ARCH}
section: devel
maintainer: The Panemesh authors
license: Apache-2.0
description: Terminals and coding agents on all of your machines, as one workspace
depends: [git]
contents:
  - { src: "${PROGRAMS}/runpane", dst: /usr/bin/runpane, expand: true, file_info: { mode: 0755 } }
  - { src: "${PROGRAMS}/runpaned", dst: /usr/bin/runpaned, expand: true, file_info: { mode: 0755 } }
  - { src: CHANGELOG.md, dst: /usr/share/doc/panemesh/CHANGELOG.md, file_info: { mode: 0644 } }
  - { src: LICENSE, dst: /usr/share/doc/panemesh/copyright, file_info: { mode: 0644 } }
