# Benchmarks. They record, so they need root. Their inputs are kept in build/bench.

BENCHES ?= peers growth recorder guest

.PHONY: bench

bench: all ## measure speed and memory beside other tools; BENCHES="peers growth recorder guest"
	.ci/install-packages time openjdk-17-dbg
	$(foreach name,$(BENCHES),$(HARNESS_PYTHON) tests/bench/$(name).py && ) true
