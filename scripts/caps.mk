# make install-caps: installs pwrstat so that one group may measure without sudo.
# Only make's command line overrides these, since some shells export GROUP.

GROUP = pwrstat
CAPABILITY = perfmon

.PHONY: install-caps

install-caps: install
	@scripts/grant-caps "$(DESTDIR)$(BINDIR)/pwrstat" "$(GROUP)" "$(CAPABILITY)"
