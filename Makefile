# `make help` lists the tasks. Everything that is made goes under $(BUILD).

BUILD ?= build
RECORD ?= 1
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
PYTHON ?= /usr/bin/python3

# One job per core, unless the command line says otherwise.
CORES := $(shell getconf _NPROCESSORS_ONLN)
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(CORES)
endif
MAKEFLAGS += --no-print-directory --no-builtin-rules

VERSION := $(shell sed -n 's/^.define PERFPORT_VERSION "\(.*\)"/\1/p' cmd/commands.h)
RELEASE_DATE := 2026-12-25

PROGRAM := $(BUILD)/perfport
GENERATED := $(BUILD)/generated

PACKAGES := libdw libelf libarchive libdeflate libprotobuf-c libzstd liblzma zlib jansson libxxhash \
	nettle
LIBRARIES := -liberty -lm -pthread
SOURCE_FOLDERS := cmd converter symbolize lib
GENERATED_HEADERS := $(GENERATED)/profile.pb-c.h
GENERATED_SOURCES := $(GENERATED)/profile.pb-c.c

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wcast-qual -Wwrite-strings -Wimplicit-fallthrough \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
# Fortifying needs optimization, and a packager's own level stands.
HARDENING := -fstack-protector-strong -fPIE $(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS))$(VARIANT_FLAGS),, \
	$(if $(filter-out -O0,$(filter -O%,$(CFLAGS))),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2))
HARDENING += $(shell $(CC) -Werror -fstack-clash-protection -fsyntax-only -xc /dev/null 2>/dev/null && \
	echo -fstack-clash-protection)
LINKING := -pie -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections,--as-needed
# Libraries may have a 32-bit time_t, so no time_t, timespec or struct stat is passed to one.
OWN_CPPFLAGS = -iquote . -isystem $(GENERATED) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-DWITH_RECORD=$(RECORD) $(PACKAGE_CFLAGS)
OWN_CFLAGS = -std=gnu11 -pthread -ffunction-sections -fdata-sections $(HARDENING) $(VARIANT_FLAGS)
OWN_LDFLAGS = $(LINKING) $(VARIANT_FLAGS)

# Each is asked once, and only when needed: `make deps` runs before pkg-config exists.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))$(PACKAGE_CFLAGS)
PACKAGE_LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES))

.PHONY: all help deps clean
.DELETE_ON_ERROR:

all: $(PROGRAM) $(BUILD)/perf_to_profile ## build the program

# A folder's build.mk adds to the lists above, and brings its own tasks.
include $(wildcard */build.mk)

sources_in = $(sort $(foreach folder,$1,$(wildcard $(folder)/*.c $(folder)/*/*.c)))
SOURCES := $(filter-out $(LEFT_OUT_SOURCES),$(call sources_in,$(SOURCE_FOLDERS)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o) $(GENERATED_SOURCES:.c=.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/objects/cmd/%,$(OBJECTS))

# In `make deps demo`, nothing may start until the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(PROGRAM): $(OBJECTS)
	$(CC) $(CFLAGS) $(OWN_LDFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(PACKAGE_LIBS) $(LIBRARIES) $(LDLIBS)

$(BUILD)/perf_to_profile: | $(PROGRAM)
	ln -sf perfport $@

# Generated headers count as the system's, to spare them our warnings, and -MMD would miss them.
$(BUILD)/objects/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(WARNINGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(GENERATED)/%.o: $(GENERATED)/%.c
	$(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS) -c -o $@ $<

vpath %.proto lib/profile converter/export
$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: %.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

.SECONDARY: $(GENERATED_SOURCES) $(GENERATED_HEADERS)

# `make deps demo` and `make deps install` have no need of the compilers and browser that tests use.
BUILDING_GOALS := all demo man install deb image
ONLY_BUILDS := $(and $(filter $(BUILDING_GOALS),$(MAKECMDGOALS)),$(if $(filter-out deps $(BUILDING_GOALS),$(MAKECMDGOALS)),,yes))
LAST_SECTION := $(if $(filter 1,$(RECORD)),To test,To build the recorder)

deps: ## install what the other goals need, or alone, all (Debian; uses sudo unless root)
	.ci/install-packages $(if $(ONLY_BUILDS),$$(sed '/$(LAST_SECTION)/,$$d; /^[^a-z]/d' .ci/packages))
# Installing nginx would start it, so the tests get a copy of their own.
	$(if $(ONLY_BUILDS),,.ci/fetch-packages $$(dpkg --print-architecture) build/packages nginx)

clean: ## remove everything that was made
	rm -rf $(BUILD)

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | expand -t 16

include .packaging/packaging.mk tests/tests.mk
-include $(OBJECTS:.o=.d)
