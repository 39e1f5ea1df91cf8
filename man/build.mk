# The man pages, from Markdown.

MAN_PAGES := $(patsubst man/%.md,$(BUILD)/man/%,$(wildcard man/*.[1-8].md))

# lowdown would read perf_to_profile as emphasis, and its switch against that spoils [*FLAGS*].
HIDE_UNDERSCORES := -e 's/_/UNDERSCORE/g'
SHOW_UNDERSCORES := -e 's/UNDERSCORE/_/g'
# A table's last column takes the room that is left. No line is stretched, and no flag hyphenated.
PAGE_LAYOUT := -e '/^\.TS/,/^T{/{ s/ expand / /; s/^\(l[l ]*\)\.$$/\1x./; }' \
	-e '/^\.TH/{ p; s/.*/.ad l/; p; s/.*/.nh/; }'

.PHONY: man

man: $(MAN_PAGES) ## build the man pages

$(BUILD)/man/%: man/%.md man/build.mk | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	sed $(HIDE_UNDERSCORES) $< | lowdown -s -Tman --out-no-smarty \
		-M title=$(shell echo $(basename $*) | tr a-z A-Z) -M section=$(subst .,,$(suffix $*)) \
		-M 'source=perfport $(VERSION)' -M date=$(RELEASE_DATE) -o $@.raw
	sed $(SHOW_UNDERSCORES) $(PAGE_LAYOUT) $@.raw >$@
	@rm $@.raw
