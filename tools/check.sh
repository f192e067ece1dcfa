#!/usr/bin/env bash
# Builds the tarball in .build/check and runs R CMD check --as-cran on it. A note fails it too.
set -euo pipefail

root=$PWD
rm -rf .build/check
mkdir -p .build/check
cd .build/check

# Selects the test files that CRAN runs: see tests/testthat.R.
unset NOT_CRAN

# The checks that ask CRAN or a time server would make the result depend on the network, and the
# PDF manual needs LaTeX.
export _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false MAKEFLAGS=-j2
bash "$root/tools/build.sh" "$root"
R CMD check --as-cran --no-manual manyridge_*.tar.gz
grep -qx 'Status: OK' manyridge.Rcheck/00check.log
