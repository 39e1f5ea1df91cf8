# libFuzzer targets. Their corpora grow under $(BUILD)/fuzz, where any finding is kept too.

FUZZ_SECONDS ?= 10
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz
.SECONDARY: $(FUZZ_OBJECTS) $(FUZZERS:%=$(BUILD)/%-fuzzer)

fuzz: all ## run each fuzzer for FUZZ_SECONDS, under the sanitizers; FUZZERS=NAME picks some
	$(HARNESS_PYTHON) tests/fuzz/seeds.py $(BUILD)/fuzz/corpus
	$(MAKE) $(FUZZERS:%=run-fuzzer-%) BUILD=$(BUILD)/fuzz RECORD=0 CC=clang CFLAGS='-O1 -g' \
		VARIANT_FLAGS='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

$(BUILD)/%-fuzzer: $(BUILD)/objects/tests/fuzz/%_fuzzer.o $(BUILD)/objects/tests/fuzz/fuzz.o \
		$(LIBRARY_OBJECTS)
	$(CC) -fsanitize=fuzzer $(VARIANT_FLAGS) -o $@ $^ $(PACKAGE_LIBS) $(LIBRARIES)

$(BUILD)/dwarf-fuzzer: LIBRARIES += -Wl,--wrap=finder_find_split,--wrap=finder_find_supplement

# libarchive reserves what a header claims before it finds the input too short. It touches none of
# that memory, and reports a refusal as an error, so there the allocator refuses as a small machine's would.
run-fuzzer-archive: export ASAN_OPTIONS := allocator_may_return_null=1:max_allocation_size_mb=512

run-fuzzer-%: $(BUILD)/%-fuzzer
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=1024 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* 2>$(BUILD)/$*.log || \
		{ tail -n 60 $(BUILD)/$*.log; false; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

-include $(FUZZ_OBJECTS:.o=.d)
