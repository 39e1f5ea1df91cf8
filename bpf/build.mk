# The BPF program, which the recorder embeds through a skeleton.
ifeq ($(RECORD),1)

BPF_CLANG ?= clang
BPF_STRIP ?= llvm-strip
# Debian keeps it where only root's PATH looks.
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)

# The program depends on no architecture; the host's <asm/types.h> serves for all of them.
BPF_FLAGS = -target bpf -std=gnu11 -iquote . \
	-idirafter /usr/include/$(shell $(BPF_CLANG) -print-multiarch 2>/dev/null || true)

GENERATED_HEADERS += $(GENERATED)/sampler.skel.h

$(GENERATED)/sampler.bpf.o: bpf/sampler.bpf.c $(wildcard bpf/*.h) | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra \
		$(if $(WERROR),-Werror) -c -o $@ $<
	$(BPF_STRIP) --strip-debug $@

$(GENERATED)/sampler.skel.h: $(GENERATED)/sampler.bpf.o
	$(BPFTOOL) gen skeleton $< name sampler_bpf > $@

.PHONY: lint-bpf
lint: lint-bpf

# libbpf's maps are mutable globals.
lint-bpf: | $(filter deps,$(MAKECMDGOALS))
	clang-tidy --quiet --checks=-cppcoreguidelines-avoid-non-const-global-variables \
		bpf/sampler.bpf.c -- $(BPF_FLAGS)

endif
