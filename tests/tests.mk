# Tests and linters.

HARNESS_PYTHON = PERFPORT=$(abspath $(PROGRAM)) PERFPORT_RECORD=$(RECORD) \
	PYTHONPATH=$(CURDIR)/tests/e2e:$(CURDIR)/tests/vm PYTHONDONTWRITEBYTECODE=1 $(PYTHON)

UNIT_TESTS := $(BUILD)/unit-tests
UNIT_SOURCES := $(filter-out $(LEFT_OUT_SOURCES), \
	$(call sources_in,tests/support $(addprefix tests/,$(SOURCE_FOLDERS))))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/objects/%.o)
UNIT_LIBRARIES := -lcriterion -Wl,--no-gc-sections

# Criterion's macros do not pass the source's warnings.
$(UNIT_OBJECTS): WARNINGS := -Wall $(if $(WERROR),-Werror)

$(UNIT_TESTS): $(UNIT_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) -o $@ $^ $(PACKAGE_LIBS) $(LIBRARIES) $(UNIT_LIBRARIES)

THREADED_TESTS := thread_count or jobs or symbolize_dwarf or kernel_and_vdso or test_pack

.PHONY: test test-unit test-e2e test-threads test-large test-sanitized test-elfutils strict \
	test-current-perf lint lint-format lint-scripts lint-tidy format

test-unit: $(UNIT_TESTS)
	$(UNIT_TESTS)

test-e2e: all
	$(HARNESS_PYTHON) -m pytest -n $(CORES) $(if $(K),-k '$(K)') tests/e2e

test: all test-unit ## run the unit and end-to-end tests; K=WORD picks end-to-end tests by name
	@$(MAKE) test-e2e

test-large: all ## stress the recorder; try large binaries, other runtimes and real stores (needs micromamba and npm)
	$(HARNESS_PYTHON) -m pytest $(if $(K),-k '$(K)') tests/e2e/stress.py tests/e2e/large_binaries.py \
		tests/e2e/other_pythons.py tests/e2e/other_interpreters.py tests/e2e/other_jvms.py \
		tests/e2e/other_readers.py tests/e2e/real_stores.py

test-sanitized: ## run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	PERFPORT_SANITIZED=1 ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) test BUILD=$(BUILD)/sanitized CC=clang WERROR=1 CFLAGS='-O1 -g' \
		VARIANT_FLAGS='-fsanitize=address,undefined -fno-sanitize-recover=all'

test-threads: ## run the tests of threaded work under ThreadSanitizer
	PERFPORT_SANITIZED=1 TSAN_OPTIONS=exitcode=99 \
		$(MAKE) test-e2e BUILD=$(BUILD)/threads CC=clang CFLAGS='-O1 -g' \
		VARIANT_FLAGS=-fsanitize=thread K='$(or $(K),$(THREADED_TESTS))'

# Debian 13's libdw needs that release's C library, and so its loader. The objects are the usual ones.
ELFUTILS_BUILD := $(BUILD)/elfutils-trixie
ELFUTILS_LIBRARIES = $(abspath $(ELFUTILS_BUILD))/packages/root/usr/lib/$(shell $(CC) -print-multiarch)
ELFUTILS_TESTS := test_symbolize or test_unwind or test_released

$(ELFUTILS_BUILD)/packages/fetched: | $(AFTER_DEPS)
	DEBIAN_RELEASE=trixie .ci/fetch-packages $$(dpkg --print-architecture) $(@D) \
		libdw1t64 libelf1t64 libc6

$(ELFUTILS_BUILD)/perfport: $(OBJECTS)
$(ELFUTILS_BUILD)/unit-tests: $(UNIT_OBJECTS) $(LIBRARY_OBJECTS)
$(ELFUTILS_BUILD)/unit-tests: LIBRARIES += $(UNIT_LIBRARIES)
$(ELFUTILS_BUILD)/perfport $(ELFUTILS_BUILD)/unit-tests: $(ELFUTILS_BUILD)/packages/fetched
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(PACKAGE_LIBS) $(LIBRARIES) \
		-Wl,--disable-new-dtags,-rpath,$(ELFUTILS_LIBRARIES) \
		-Wl,--dynamic-linker,$$(echo $(ELFUTILS_LIBRARIES)/ld-linux*)
# The loader would fall back on this machine's libdw without a word.
	LD_TRACE_LOADED_OBJECTS=1 $@ | grep -qF '$(ELFUTILS_LIBRARIES)/libdw.so'

test-elfutils: PROGRAM := $(ELFUTILS_BUILD)/perfport
test-elfutils: $(ELFUTILS_BUILD)/perfport $(ELFUTILS_BUILD)/unit-tests ## symbolize and unwind with Debian 13's elfutils
	$(ELFUTILS_BUILD)/unit-tests
	$(HARNESS_PYTHON) -m pytest -n $(CORES) -k '$(or $(K),$(ELFUTILS_TESTS))' tests/e2e

# Debian unstable's perf needs that release's libraries, and so its loader. Only this task and
# .ci/run fetch it, so that `make deps test` relies on stable's packages alone. perf puts its own
# folder on PATH for its scripts, which must find the wrapper instead.
CURRENT_PERF := $(BUILD)/current-perf
CURRENT_PERF_ROOT = $(abspath $(CURRENT_PERF))/root
CURRENT_PERF_LIBRARIES = $(CURRENT_PERF_ROOT)/usr/lib/$(shell $(CC) -print-multiarch)
CURRENT_PERF_TESTS := current_perf or real_perf or perf_reads or node_shows

$(CURRENT_PERF)/bin/perf: | $(AFTER_DEPS)
	DEBIAN_RELEASE=unstable .ci/fetch-packages $$(dpkg --print-architecture) $(CURRENT_PERF) linux-perf++
	@mkdir -p $(@D)
	printf '#!/bin/sh\nexec "%s" --argv0 perf --library-path "%s" "%s" "$$@"\n' \
		$(CURRENT_PERF_LIBRARIES)/ld-linux* $(CURRENT_PERF_LIBRARIES) $(CURRENT_PERF_ROOT)/usr/bin/perf >$@
	chmod +x $@

test-current-perf: all $(CURRENT_PERF)/bin/perf ## exchange recordings with Debian unstable's perf
	PATH=$(abspath $(CURRENT_PERF))/bin:"$$PATH" $(HARNESS_PYTHON) -m pytest -n $(CORES) \
		-o python_files='test_*.py current_perf.py' -k '$(or $(K),$(CURRENT_PERF_TESTS))' tests/e2e

strict: ## build with gcc and with clang, with warnings as errors
	$(MAKE) all BUILD=$(BUILD)/strict-gcc CC=gcc WERROR=1 CFLAGS=-O2
	$(MAKE) all BUILD=$(BUILD)/strict-clang CC=clang WERROR=1 CFLAGS=-O0

files_named = $(shell find $(wildcard cmd record bpf converter symbolize lib tests) -name '$1')
C_FILES = $(call files_named,*.[ch])
SHELL_SCRIPTS = $(shell grep -rlE '^\#!.*[/ ](ba)?sh$$' .ci .packaging tests testdata)
# The BPF programs and the programs that tests profile are compiled in ways of their own.
TIDY_SOURCES = $(filter-out bpf/% tests/e2e/programs/% tests/bench/programs/%,$(filter %.c,$(C_FILES)))
# The analyzer spends most of its default budget going round the loops of the container macros.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=15000
TIDY_STAMPS := $(TIDY_SOURCES:%.c=$(BUILD)/tidy/%.ok)

lint: lint-format lint-scripts lint-tidy ## check the format, and lint C, shell and Python

lint-format: | $(AFTER_DEPS)
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts: | $(AFTER_DEPS)
	.ci/check-layout
	shellcheck -x $(SHELL_SCRIPTS)
	$(PYTHON) -m flake8 --max-line-length 100 tests

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(OWN_CPPFLAGS) -std=gnu11 $(ANALYZER_BUDGET) 2>$(@:.ok=.log) || \
		{ cat $(@:.ok=.log); false; }
	@clang $(OWN_CPPFLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

format: ## lay out the C files
	@clang-format -i $(C_FILES)

include $(wildcard tests/*/*.mk)
-include $(UNIT_OBJECTS:.o=.d) $(TIDY_STAMPS:.ok=.d)
