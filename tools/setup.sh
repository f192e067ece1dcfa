#!/usr/bin/env bash
# usage: tools/setup.sh demo|examples|test|configure|reference|latest-r|windows|cuda|lint|check|coverage
# Installs what that make target lacks: Debian's packages where it may, and the rest from CRAN.
set -euo pipefail

system=(r-base-core r-base-dev libopenblas0-pthread)
imports=(cli generics parallelly rlang)
for_tests=(
  BEDMatrix bigmemory callr data.table future MASS Matrix modeldata pls rsample testthat tibble
  withr xts zoo
)
# Bioconductor's are not on CRAN; without them, their tests are skipped.
bioconductor=(r-bioc-delayedarray r-bioc-hdf5array)
both_blas=(libblas3 liblapack3 libopenblas-pthread-dev)

case "$1" in
  demo) packages=(BGLR) ;;
  examples | latest-r) packages=() ;;
  test) packages=("${for_tests[@]}") system+=("${bioconductor[@]}") ;;
  cuda) packages=("${for_tests[@]}") ;;
  configure) packages=() system+=("${both_blas[@]}" pkg-config) ;;
  reference) packages=("${for_tests[@]}") system+=("${both_blas[@]}") ;;
  windows) packages=() system+=(gcc-mingw-w64-x86-64) ;;
  coverage) packages=("${for_tests[@]}" covr) system+=("${bioconductor[@]}") ;;
  lint) packages=(lintr testthat) system+=(clang-format clang-tidy libomp-dev) ;;
  check)
    packages=("${for_tests[@]}" BGLR knitr rmarkdown)
    system+=("${bioconductor[@]}" devscripts pandoc qpdf)
    ;;
esac
packages+=("${imports[@]}")

install_from_debian() {
  local wanted=("${system[@]}") missing=() name
  for name in "${packages[@]}"; do
    # Debian lacks BEDMatrix and its dependency. It has BGLR's dependency, but not BGLR.
    [[ $name != BEDMatrix ]] || continue
    wanted+=("r-cran-$(tr '[:upper:]' '[:lower:]' <<<"${name/BGLR/truncnorm}")")
  done
  for name in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] ||
      missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  if ! { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; } >/dev/null; then
    echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
  fi
}

if command -v apt-get >/dev/null; then install_from_debian; fi
if ! command -v Rscript >/dev/null; then
  echo "Install R 4.2 or later with its C compiler, and then try again." >&2
  exit 1
fi
mkdir -p .build/deps
Rscript tools/install-cran.R .build/deps "${packages[@]}"
if [[ $1 == latest-r ]]; then bash tools/setup-latest-r.sh "${imports[@]}" "${for_tests[@]}"; fi
