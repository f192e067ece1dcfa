#!/usr/bin/env bash
# usage: tools/build.sh ROOT [OPTION...]
# Runs R CMD build on the package in ROOT, and writes the tarball to the working directory.
# It builds from a copy without .build/, because R copies every file and only then applies
# .Rbuildignore.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
tar -c -C "$1" --exclude=.build --exclude=.git . | tar -x -C "$copy"
R CMD build "${@:2}" "$copy"
