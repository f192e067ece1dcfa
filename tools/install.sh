#!/usr/bin/env bash
# usage: tools/install.sh NAME [MAKEVARS]
# Installs the package into .build/NAME, by way of a tarball so that src/ stays clean.
set -euo pipefail

root=$PWD library=$PWD/.build/$1
if (($# > 1)); then export R_MAKEVARS_USER=$root/$2; fi
mkdir -p "$library"
cd "$library"
rm -f manyridge_*.tar.gz

echo "Building manyridge into .build/$1"
{
  bash "$root/tools/build.sh" "$root" --no-build-vignettes --no-manual &&
    MAKEFLAGS=-j2 R CMD INSTALL --no-test-load --library=. manyridge_*.tar.gz
} >install.log 2>&1 || {
  cat install.log >&2
  exit 1
}
