# The recorder. RECORD=0 leaves it out, and with it the need for clang, libbpf and Linux headers.
ifeq ($(RECORD),1)
SOURCE_FOLDERS += record
PACKAGES += libbpf
else
LEFT_OUT_SOURCES += cmd/messages/record_summary.c
endif

# The static program, which is built in $(BUILD)/static-ARCH from that architecture's Debian packages.
ARCH ?= $(subst aarch64,arm64,$(patsubst armv%,armhf,$(shell uname -m)))
GUESTS ?= armhf arm64
RELEASES ?= bookworm trixie

# The development packages behind PACKAGES and LIBRARIES, and what those need in a static link.
STATIC_PACKAGES := libdw-dev libelf-dev libarchive-dev libdeflate-dev libprotobuf-c-dev libzstd-dev \
	liblzma-dev zlib1g-dev libjansson-dev libxxhash-dev libiberty-dev libbpf-dev libbz2-dev liblz4-dev nettle-dev
# Only their headers are used.
STATIC_PACKAGES += libcurl4-openssl-dev libdebuginfod-dev
STATIC_LIBRARIES := -lbz2 -llz4
STATIC_SIZE_LIMIT := 5000000
# For cmd/cli/allocator.c.
GUARDED_ALLOCATORS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

TRIPLET_x86_64 := x86_64-linux-gnu
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET = $(or $(TRIPLET_$(ARCH)),$(error ARCH is x86_64, arm64 or armhf, not '$(ARCH)'))
DEBIAN_ARCH = $(subst x86_64,amd64,$(ARCH))
IS_FOREIGN = $(filter-out $(shell dpkg --print-architecture),$(DEBIAN_ARCH))
STATIC_BUILD = $(BUILD)/static-$(ARCH)
STATIC_ROOT = $(STATIC_BUILD)/packages/root
STATIC_INCLUDES = -isystem $(STATIC_ROOT)/usr/include -isystem $(STATIC_ROOT)/usr/include/$(TRIPLET)

.PHONY: static static-packages image test-vm test-runtimes test-containers

# `make deps` has installed this machine's own.
static-packages: | $(filter deps,$(MAKECMDGOALS))
	$(if $(IS_FOREIGN),.ci/install-packages gcc-$(subst _,-,$(TRIPLET)) libc6-dev-$(DEBIAN_ARCH)-cross)
	$(if $(IS_FOREIGN),.ci/fetch-packages $(DEBIAN_ARCH) $(STATIC_BUILD)/packages $(STATIC_PACKAGES))

static: static-packages ## build one static program for ARCH=x86_64, arm64 or armhf
	$(MAKE) $(STATIC_BUILD)/perfport BUILD=$(STATIC_BUILD) CC=$(TRIPLET)-gcc \
		CFLAGS='-O2 -funwind-tables' \
		CPPFLAGS='-DSTATIC_PROGRAM=1 $(STATIC_INCLUDES)' \
		LDFLAGS='-static -no-pie -s $(GUARDED_ALLOCATORS) -L$(STATIC_ROOT)/usr/lib/$(TRIPLET)' \
		PACKAGE_LIBS='-Wl,--start-group $(PACKAGE_LIBS) $(STATIC_LIBRARIES) -Wl,--end-group'
	@test $$(wc -c <$(STATIC_BUILD)/perfport) -lt $(STATIC_SIZE_LIMIT) || \
		{ echo "$(STATIC_BUILD)/perfport is not under $(STATIC_SIZE_LIMIT) bytes" >&2; false; }
	@echo "built $(STATIC_BUILD)/perfport"

image: | $(filter deps,$(MAKECMDGOALS)) ## make a container image for x86-64 and arm64, to run on a Mac
	$(MAKE) static ARCH=x86_64
	$(MAKE) static ARCH=arm64
	.packaging/build-image $(VERSION) $(RELEASE_DATE) $(BUILD)/perfport-image.tar \
		amd64=$(BUILD)/static-x86_64/perfport arm64=$(BUILD)/static-arm64/perfport
	@echo "built $(BUILD)/perfport-image.tar"

GUEST_TESTS = PERFPORT=$(abspath $(PROGRAM)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest \
	-c tests/e2e/pytest.ini -o pythonpath=$(CURDIR)/tests/e2e --confcutdir tests/vm --tb=short \
	$(if $(K),-k '$(K)')

test-vm: all ## record in QEMU on Debian's kernels, for GUESTS="armhf arm64"; arm64-trixie takes that release's
	.ci/install-packages qemu-system-arm cpio
	for guest in $(GUESTS); do $(MAKE) static ARCH=$${guest%-*} || exit; done
	PERFPORT_GUESTS='$(GUESTS)' $(GUEST_TESTS) tests/vm

test-runtimes: GUESTS = arm64-bullseye arm64-trixie
test-runtimes: all ## record Debian's language runtimes in QEMU, for GUESTS="arm64-bullseye arm64-trixie"
	.ci/install-packages qemu-system-arm cpio
	$(MAKE) static ARCH=arm64
	PERFPORT_GUESTS='$(GUESTS)' $(GUEST_TESTS) tests/vm/runtimes.py

test-containers: all ## record in and around Docker and Podman in QEMU, on RELEASES="bookworm trixie"
	.ci/install-packages qemu-system-x86 mmdebstrap e2fsprogs busybox-static
	$(MAKE) image
	PERFPORT_RELEASES='$(RELEASES)' $(GUEST_TESTS) tests/vm/containers.py tests/vm/container_images.py
