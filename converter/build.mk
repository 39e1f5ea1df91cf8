# OTLP's messages, the flame graph's page, which is built into the program, and the demonstration.

GENERATED_HEADERS += $(GENERATED)/otlp.pb-c.h
GENERATED_SOURCES += $(GENERATED)/otlp.pb-c.c

PAGE := converter/report/page
# In the order in which they run.
PAGE_SCRIPTS := $(addprefix $(PAGE)/,profile.js selection.js noise.js changes.js tree.js zoom.js \
	search.js matches.js address.js model.js names.js wording.js dom.js colours.js layout.js \
	canvas.js graph.js strip.js picker.js table.js bars.js page.js)
GENERATED_SOURCES += $(GENERATED)/page_files.c

# Prints a C array named $1 that holds the files $2 and a terminator.
embed = echo 'const unsigned char $1[] = {'; od -An -v -tu1 $2 | sed 's/[0-9][0-9]*/&,/g'; echo '0};'

$(GENERATED)/page_files.c: $(PAGE)/body.html $(PAGE)/style.css $(PAGE_SCRIPTS) \
		| $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	@{ echo '#include "converter/report/page_files.h"'; \
		$(call embed,page_body,$(PAGE)/body.html); \
		$(call embed,page_style,$(PAGE)/style.css); \
		$(call embed,page_script,$(PAGE_SCRIPTS)); } >$@

.PHONY: lint-page demo

lint: lint-page

# Only Debian's own Node.js looks for Debian's modules unasked.
lint-page: export NODE_PATH := /usr/share/nodejs
lint-page: | $(filter deps,$(MAKECMDGOALS))
	eslint --format unix $(PAGE_SCRIPTS) tests/lint_style.js
	node tests/lint_style.js $(PAGE)/style.css

DEMO := $(BUILD)/demo
DEMO_DEVICE := testdata/workload/armhf

demo: export PPROF_BINARY_PATH := $(DEMO_DEVICE)/bin
demo: all ## take a recording from a 32-bit ARM device to a table, a hot line and a flame graph
	@mkdir -p $(DEMO)
	$(PROGRAM) convert $(DEMO_DEVICE)/static.perfport.data -o $(DEMO)/unnamed.pb.gz
	$(PROGRAM) symbolize -q $(DEMO)/unnamed.pb.gz -o $(DEMO)/profile.pb.gz
	$(PROGRAM) report -q $(DEMO)/profile.pb.gz --format html -o $(DEMO)/flame.html
	$(PROGRAM) report -q $(DEMO)/profile.pb.gz --limit 6
	@echo
	$(PROGRAM) report -q $(DEMO)/profile.pb.gz --list checksum --source-path testdata/workload/src
	@echo
	@echo 'Open the flame graph in a browser: $(abspath $(DEMO))/flame.html'
