# make deb, make rpm and make static. The packages share one hardened build.

# Debian's tools insist on an address. Whoever publishes packages gives theirs.
MAINTAINER ?= The pwrstat authors <pwrstat@packages.invalid>

HARDENED = CPPFLAGS='-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 $(CPPFLAGS)' \
	CFLAGS='-fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-fcf-protection) $(CFLAGS)'
HARDENED_LINK = -Wl,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)
HARDENED_MAKE = $(MAKE) BUILD=$(BUILD)/hardened $(HARDENED) LDFLAGS='-pie $(HARDENED_LINK)'

.PHONY: hardened deb rpm static

hardened:
	+$(HARDENED_MAKE) $(BUILD)/hardened/pwrstat libraries $(BUILD)/hardened/scripts/packaging/static.o

deb: LAYOUT = ZSHDIR=/usr/share/zsh/vendor-completions LIBDIR=/usr/lib/$(shell $(CC) -print-multiarch)
rpm: LAYOUT = LIBDIR=/usr/lib64
deb rpm: hardened
	$(RM) -r $(BUILD)/$@
	+umask 022 && $(HARDENED_MAKE) -s install DESTDIR=$(BUILD)/$@/root PREFIX=/usr $(LAYOUT)
	gzip -9nr $(BUILD)/$@/root/usr/share/man
	strip --remove-section=.comment --remove-section=.note $(BUILD)/$@/root/usr/bin/pwrstat \
		$$(find $(BUILD)/$@/root -name $(SONAME))
	strip --strip-debug --remove-section=.comment $$(find $(BUILD)/$@/root -name libpwrstat.a)
	scripts/packaging/make-$@ $(BUILD)/$@ $(VERSION) '$(MAINTAINER)'

# The linker warns that getpwnam and its kin need shared libraries; static.c sees that they do not.
static: hardened
	@mkdir -p $(BUILD)/static
	$(CC) -static-pie -s $(HARDENED_LINK) -o $(BUILD)/static/pwrstat \
		$(patsubst $(BUILD)/%,$(BUILD)/hardened/%,$(MAIN) $(ARCHIVE)) \
		$(BUILD)/hardened/scripts/packaging/static.o \
		$$($(PKG_CONFIG) --static --libs $(LIBRARIES)) -lm
	scripts/packaging/notices glibc $(LIBRARIES) >$(BUILD)/static/NOTICES
