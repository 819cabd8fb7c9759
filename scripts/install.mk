# make install and make uninstall, under PREFIX and DESTDIR. Neither enables the service.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions

# Each is SOURCE:TARGET.
DATA_FILES = $(foreach page,$(wildcard man/*.[1-8]), \
		$(page):$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	scripts/completion/pwrstat.bash:$(DATADIR)/bash-completion/completions/pwrstat \
	scripts/completion/pwrstat.zsh:$(ZSHDIR)/_pwrstat \
	scripts/fleet/alerts.yml:$(DATADIR)/pwrstat/alerts.yml \
	scripts/fleet/dashboard.json:$(DATADIR)/pwrstat/dashboard.json \
	scripts/fleet/pwrstat.service:$(UNITDIR)/pwrstat.service

source_of = $(firstword $(subst :, ,$1))
target_of = "$(DESTDIR)$(lastword $(subst :, ,$1))"

define install_data
install -D -m 644 $(call source_of,$1) $(call target_of,$1)

endef

.PHONY: install uninstall

install: $(BUILD)/pwrstat
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/pwrstat"
	$(foreach pair,$(DATA_FILES),$(call install_data,$(pair)))
	sed -i 's|^ExecStart=/usr/bin/|ExecStart=$(BINDIR)/|' "$(DESTDIR)$(UNITDIR)/pwrstat.service"

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/pwrstat" $(foreach pair,$(DATA_FILES),$(call target_of,$(pair)))
	$(RM) -d "$(DESTDIR)$(DATADIR)/pwrstat"
