name: R CMD check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.os }}, BLAS ${{ matrix.blas }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, blas: auto}
          - {os: macos-latest, blas: auto, expected: Accelerate}
          - {os: windows-latest, blas: auto, expected: OpenBLAS}
          - {os: windows-latest, blas: R, expected: reference}
    env:
      GITHUB_PAT: ${{ secrets.GITHUB_TOKEN }}
      NOT_CRAN: "true" # Runs every test file: see tests/testthat.R.
      MANYRIDGE_BLAS: ${{ matrix.blas }}
      MANYRIDGE_EXPECTED_BLAS: ${{ matrix.expected }}
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
          needs: check
      - uses: r-lib/actions/check-r-package@v2
