# The man pages, from Markdown.

MAN_PAGES := $(patsubst man/%.md,$(BUILD)/man/%,$(wildcard man/*.[1-8].md))

.PHONY: man

man: $(MAN_PAGES) ## build the man pages

$(BUILD)/man/%: man/%.md | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	lowdown -s -Tman --out-no-smarty -M title=$(shell echo $(basename $*) | tr a-z A-Z) \
		-M section=$(subst .,,$(suffix $*)) -M 'source=perfport $(VERSION)' -M date=$(RELEASE_DATE) \
		-o $@ $<
