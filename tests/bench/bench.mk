# Benchmarks. They record, so they need root. Their inputs are kept in build/bench.

BENCHES ?= peers export growth images flame_graph recorder waits runtimes small_device gate

.PHONY: bench

bench: all ## measure speed and memory beside other tools; BENCHES=NAME picks a script in tests/bench
	.ci/install-packages time openjdk-17-dbg qemu-system-arm cpio umoci skopeo zstd \
		cargo librust-addr2line+default-dev librust-memmap2-dev
	$(if $(filter small_device,$(BENCHES)),$(MAKE) static ARCH=armhf)
	$(foreach name,$(BENCHES),$(HARNESS_PYTHON) tests/bench/$(name).py && ) true
