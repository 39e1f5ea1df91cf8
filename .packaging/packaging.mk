# Installing, and the two forms that a release takes.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
INSTALL ?= install

COMPLETION_bash := $(DATADIR)/bash-completion/completions/perfport
COMPLETION_zsh := $(DATADIR)/zsh/site-functions/_perfport
COMPLETION_fish := $(DATADIR)/fish/vendor_completions.d/perfport.fish
SHELLS := bash zsh fish
# The program prints its own completions. When it is built for another machine, name one that runs.
NATIVE_PROGRAM ?= $(PROGRAM)

installed_page = $(MANDIR)/man$(subst .,,$(suffix $1))/$(notdir $1)

define install_data
	$(INSTALL) -d "$$(dirname "$(DESTDIR)$2")"
	$(INSTALL) -m 644 $1 "$(DESTDIR)$2"

endef

.PHONY: install uninstall dist deb

$(BUILD)/completions/%: $(PROGRAM)
	@mkdir -p $(@D)
	$(NATIVE_PROGRAM) completions $* >$@

install: all man $(SHELLS:%=$(BUILD)/completions/%) ## install under DESTDIR and PREFIX (/usr/local)
	$(INSTALL) -d "$(DESTDIR)$(BINDIR)"
	$(INSTALL) -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/perfport"
	ln -sf perfport "$(DESTDIR)$(BINDIR)/perf_to_profile"
	$(foreach page,$(MAN_PAGES),$(call install_data,$(page),$(call installed_page,$(page))))
	$(foreach name,$(SHELLS),$(call install_data,$(BUILD)/completions/$(name),$(COMPLETION_$(name))))

uninstall: ## remove what install put there
	rm -f "$(DESTDIR)$(BINDIR)/perfport" "$(DESTDIR)$(BINDIR)/perf_to_profile" \
		$(foreach page,$(MAN_PAGES),"$(DESTDIR)$(call installed_page,$(page))") \
		$(foreach name,$(SHELLS),"$(DESTDIR)$(COMPLETION_$(name))")

dist: ## make a source tarball
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/perfport-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--numeric-owner --exclude=__pycache__ --transform='s,^,perfport-$(VERSION)/,S' \
		.ci .clang-format .clang-tidy .eslintrc.json .gitignore .packaging LICENSE Makefile \
		README.md bpf cmd converter lib man record symbolize testdata tests

deb: ## make a Debian package
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(abspath $(BUILD))/deb/root PREFIX=/usr \
		COMPLETION_zsh=/usr/share/zsh/vendor-completions/_perfport
	.packaging/build-deb $(VERSION) $(BUILD)/deb $(BUILD)
