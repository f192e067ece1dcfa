#!/usr/bin/env bash
# Takes configure through each of its branches, on a Debian that has OpenBLAS as R's BLAS. The
# compiler is wrapped, to stand in for systems that lack a library or have Accelerate.
set -uo pipefail

root=$PWD work=$PWD/.build/configure
rm -rf "$work"
mkdir -p "$work"/{bin,src/core,tools,"odd & place"}
cp configure configure.win cleanup "$work"
cp src/Makevars.in "$work/src"
cp src/core/blas_library.* "$work/src/core"
cp tools/blas-probe.c "$work/tools"
cd "$work" || exit 1
unset MANYRIDGE_BLAS
libraries=/usr/lib/$(gcc -print-multiarch)
archive=$libraries/openblas-pthread/libopenblas.a
ln -s "$archive" "odd & place"

# The compiler refuses arguments that match REFUSE, and takes FRAMEWORK for Accelerate.
cat >bin/cc <<'END'
#!/usr/bin/env bash
[[ -n ${REFUSE:-} && $* =~ $REFUSE ]] && exit 1
args=()
for arg; do
  case $arg in
    -framework) ;;
    Accelerate) args+=("${FRAMEWORK:-no-such-file}" -Wl,--exclude-libs,ALL -lgfortran -lm) ;;
    *) args+=("$arg") ;;
  esac
done
exec gcc "${args[@]}"
END
# Only configure is told of another SYSTEM, and not the R that it starts in its own folder.
printf '#!/bin/sh\n[ -f configure ] && echo "${SYSTEM:-Linux}" || /bin/uname "$@"\n' >bin/uname
chmod +x bin/*
printf 'CC = %s\nCFLAGS = -O0\n' "$work/bin/cc" >user.mk
export R_MAKEVARS_USER=$work/user.mk PATH=$work/bin:$PATH
printf 'Name: openblas\nDescription: -\nVersion: 1\nlibdir=%s\n' "$work/odd & place" >openblas.pc

# usage: faulty NAME BODY
# Makes NAME.o, whose Cholesky factorisation replaces that of the library linked after it.
faulty() {
  printf '#include <signal.h>\nvoid absent(void);\n%s\nvoid dpotrf_(void) { %s; }\n' \
    '__attribute__((visibility("hidden")))' "$2" | gcc -fPIC -xc -c -o "$1.o" -
}
faulty wrong ''
faulty crashing 'raise(SIGILL)'
faulty unloadable 'absent()'

passed=0 failed=0
record() {
  if (($1 == 0)); then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "FAILED: $2"; fi
}

# usage: expect WHAT MESSAGE LINK COMMAND...
# MESSAGE is part of what the command prints, and LINK is what PKG_LIBS must have after OpenMP.
expect() {
  rm -f src/Makevars
  local said
  said=$("${@:4}" 2>&1) && [[ $said == *"$2"* && ! -e conftest.dir ]] &&
    grep -qF "PKG_LIBS = \$(SHLIB_OPENMP_CFLAGS) $3" src/Makevars && grep -q '^OBJECTS = ' src/Makevars
  record $? "$1: $said"
}
slow() { bash "$root/tools/on-reference.sh" env "$@"; }
own='$(LAPACK_LIBS) $(BLAS_LIBS) $(FLIBS)'
hidden='-Wl,--exclude-libs,ALL'
static="-l:libopenblas.a $hidden"

expect "tuned R" "a tuned one" "$own" ./configure
expect "reference R" "(OpenBLAS)" "$static" slow ./configure
expect "no OpenBLAS" "no tuned one" "$own" slow REFUSE=libopenblas ./configure
expect "no probe" "could not be probed" "$own" slow REFUSE=blas-probe ./configure
expect "pkg-config" "(OpenBLAS)" "'$work/odd & place/libopenblas.a' $hidden" \
  slow REFUSE=-l:libopenblas PKG_CONFIG_PATH="$work" ./configure
expect "macOS" "linking" "-framework Accelerate" slow SYSTEM=Darwin FRAMEWORK="$archive" ./configure
expect "macOS, no library" "no tuned one" "$own" slow SYSTEM=Darwin REFUSE=libopenblas ./configure
# Windows binds each call when it links, as -Bsymbolic does here.
printf 'LDFLAGS = -Wl,-Bsymbolic\n' | cat user.mk - >windows.mk
expect "Windows" "(OpenBLAS)" "-l:libopenblas.a  $own" slow R_MAKEVARS_USER="$work/windows.mk" ./configure.win
expect "calls that go astray" "no tuned one" "$own" slow ./configure.win

expect "R chosen" "as MANYRIDGE_BLAS asks" "$own" slow MANYRIDGE_BLAS=R ./configure
expect "OpenBLAS chosen" "(OpenBLAS)" "$static" env MANYRIDGE_BLAS=openblas ./configure
expect "Accelerate absent" "did not pass" "$own" slow MANYRIDGE_BLAS=accelerate ./configure
expect "an archive" "(OpenBLAS)" "$archive $hidden" slow MANYRIDGE_BLAS="$archive" ./configure
expect "another library" "(unknown)" "$archive $hidden $own" \
  slow REFUSE=STATIC_OPENBLAS MANYRIDGE_BLAS="$archive $hidden" ./configure
expect "a shared library" "did not pass" "$own" slow MANYRIDGE_BLAS=-lopenblas ./configure
expect "R's library again" "did not pass" "$own" env MANYRIDGE_BLAS=-lopenblas ./configure
for fault in wrong crashing unloadable; do
  expect "$fault" "did not pass" "$own" slow MANYRIDGE_BLAS="$work/$fault.o $archive" ./configure
done

! MANYRIDGE_BLAS=fastest ./configure 2>/dev/null
record $? "an unknown choice is refused"
./cleanup && [[ ! -e src/Makevars && ! -e config.log ]]
record $? cleanup

echo "$passed passed, $failed failed"
((failed == 0))
