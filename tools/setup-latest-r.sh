#!/usr/bin/env bash
# usage: tools/setup-latest-r.sh PACKAGE...
# Creates .build/latest-r/environment with the newest r-base on conda-forge, unless it already has
# that version, and installs the R packages into it. They are built from CRAN's sources, because
# conda-forge's builds of them lag behind its r-base.
set -euo pipefail

if ! command -v micromamba >/dev/null; then
  echo "make latest-r needs micromamba on the PATH. Install it, and then try again." >&2
  exit 1
fi

prefix=$PWD/.build/latest-r/environment
channel=(--override-channels --channel conda-forge)
version=$(
  micromamba search --json "${channel[@]}" r-base |
    sed -nE 's/^ *"version": "([0-9.]+)",?$/\1/p' | sort --version-sort | tail -n 1
)
: "${version:?micromamba search found no version of r-base on conda-forge}"

if ! compgen -G "$prefix/conda-meta/r-base-$version-*.json" >/dev/null; then
  rm -rf .build/latest-r
  # With the exact version, a conflict is an error and cannot select an older R. The packages after
  # it are build dependencies of fs, stringi and data.table.
  micromamba create --yes --quiet --prefix "$prefix" "${channel[@]}" "r-base==$version" \
    libuv pkg-config zlib
fi

# conda-forge's R has no CRAN mirror, so it takes that of the system's R.
Rscript -e 'writeLines(deparse(call("options", repos = getOption("repos"), Ncpus = 2)))' \
  >"$prefix/lib/R/etc/Rprofile.site"
bash tools/on-latest-r.sh Rscript -e 'writeLines(R.version.string)'
R_MAKEVARS_USER=$PWD/tools/unoptimized.mk \
  bash tools/on-latest-r.sh Rscript tools/install-cran.R "$prefix/lib/R/library" "$@"
