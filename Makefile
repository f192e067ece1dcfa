# Everything that is built goes into .build/. See CONTRIBUTING.md.
BUILD := $(CURDIR)/.build
export R_LIBS := $(BUILD)/lib:$(BUILD)/deps$(if $(R_LIBS),:$(R_LIBS))

# R itself is not built with the sanitizers, so their runtime has to be loaded ahead of it, and
# libstdc++ with it, or a C++ exception in another package aborts. R never frees all of its memory.
SANITIZED = LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1

CUDA_TESTS = cca-cv|cca-fit|kernels|leave-out|multitask|reml|searches|single-precision|solvers

.PHONY: demo test sanitize configure reference latest-r windows cuda examples lint check coverage clean

demo:
	@bash tools/setup.sh demo
	@bash tools/install.sh lib
	@Rscript tools/demo.R

test:
	@bash tools/setup.sh test
	@bash tools/install.sh lib
	@Rscript tools/test.R

sanitize:
	@bash tools/setup.sh test
	@bash tools/install.sh sanitize tools/sanitize.mk
	@R_LIBS="$(BUILD)/sanitize:$$R_LIBS" MANYRIDGE_GCTORTURE=true $(SANITIZED) Rscript tools/test.R

configure:
	@bash tools/setup.sh configure
	@bash tools/test-configure.sh

reference:
	@bash tools/setup.sh reference
	@bash tools/test-reference.sh

latest-r:
	@bash tools/setup.sh latest-r
	@bash tools/on-latest-r.sh bash tools/install.sh latest-r/lib
	@bash tools/on-latest-r.sh Rscript tools/test.R

windows:
	@bash tools/setup.sh windows
	@bash tools/cross-windows.sh

cuda:
	@bash tools/setup.sh cuda
	@bash tools/check-cuda-headers.sh
	@bash tools/install.sh lib
	@FILTER='$(or $(FILTER),^($(CUDA_TESTS))$$)' Rscript tools/test-cuda.R

examples:
	@bash tools/setup.sh examples
	@bash tools/install.sh lib
	@Rscript tools/examples.R

lint:
	@bash tools/setup.sh lint
	@bash tools/install.sh lib
	@bash tools/lint.sh

check:
	@bash tools/setup.sh check
	@bash tools/check.sh

coverage:
	@bash tools/setup.sh coverage
	@Rscript tools/coverage.R

clean:
	rm -rf .build
