# The recorder. RECORD=0 leaves it out, and with it the need for clang, libbpf and Linux headers.
ifeq ($(RECORD),1)
SOURCE_FOLDERS += record
PACKAGES += libbpf
else
LEFT_OUT_SOURCES += cmd/record_summary.c
endif
