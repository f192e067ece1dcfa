#!/usr/bin/env bash
# usage: tools/on-latest-r.sh COMMAND...
# Runs a command in the environment of tools/setup-latest-r.sh. R_LIBS is replaced, because packages
# that were built for the system's R do not load in another version.
directory=$PWD/.build/latest-r
R_LIBS=$directory/lib exec micromamba run --prefix "$directory/environment" "$@"
