#!/usr/bin/env bash
# Checks the package's declarations, and the test double's definitions, against the headers of each
# supported CUDA release. Only conda-forge's header packages are downloaded, a few MB per release.
set -euo pipefail

# Each has the major versions of CUDA and of its cuSOLVER.
for release in "12 11" "13 12"; do
  read -r cuda cusolver <<<"$release"
  prefix=$PWD/.build/cuda-$cuda
  include=$prefix/targets/x86_64-linux/include
  [[ -f $include/cusolverDn.h ]] ||
    micromamba create --yes --quiet --no-deps --prefix "$prefix" --override-channels \
      --channel conda-forge "libcusolver-dev=$cusolver" libcusparse-dev=12 \
      {libcublas-dev,cuda-cudart-dev_linux-64,cuda-crt-dev_linux-64,cuda-cccl_linux-64}="$cuda"
  compile=(gcc -fsyntax-only -Wall -Werror -isystem "$include")
  "${compile[@]}" -Isrc tools/cuda-headers.c
  "${compile[@]}" -isystem "$(Rscript -e 'cat(R.home("include"))')" \
    -include cuda.h -include cublas_v2.h -include cusolverDn.h tests/testthat/cuda/*.c
  # The development packages link each unversioned name to the file that the package loads.
  for library in "libcublas.so.$cuda" "libcusolver.so.$cusolver"; do
    [[ $(readlink "$include/../lib/${library%.*}") == "$library"* ]]
  done
  echo "The declarations agree with CUDA $cuda."
done
