# make install and make uninstall, under PREFIX and DESTDIR. Neither enables the service.

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions

# The folder under PREFIX that the system's Python searches, if there is one.
PYTHON ?= /usr/bin/python3
PYTHONDIR ?= $(firstword $(filter $(PREFIX)/lib/%,$(shell $(PYTHON) -c \
	'import site; print(*site.getsitepackages())' 2>/dev/null)) $(PREFIX)/lib/python3/dist-packages)

# Outside /usr, a program that is linked through pwrstat.pc is told where the library is.
RPATH_FLAG := -Wl,-rpath,$${libdir}
RPATH = $(if $(filter /usr,$(PREFIX)),, $(RPATH_FLAG))

# Each is SOURCE:TARGET.
DATA_FILES = $(foreach page,$(wildcard man/*.[1-8]), \
		$(page):$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	scripts/completion/pwrstat.bash:$(DATADIR)/bash-completion/completions/pwrstat \
	scripts/completion/pwrstat.zsh:$(ZSHDIR)/_pwrstat \
	scripts/fleet/alerts.yml:$(DATADIR)/pwrstat/alerts.yml \
	scripts/fleet/dashboard.json:$(DATADIR)/pwrstat/dashboard.json \
	scripts/fleet/kubernetes.yml:$(DATADIR)/pwrstat/kubernetes.yml \
	scripts/fleet/pwrstat.service:$(UNITDIR)/pwrstat.service \
	include/lib/pwrstat.h:$(INCLUDEDIR)/pwrstat.h \
	$(BUILD)/$(SONAME):$(LIBDIR)/$(SONAME) \
	$(BUILD)/libpwrstat.a:$(LIBDIR)/libpwrstat.a \
	src/lib/pwrstat.pc.in:$(LIBDIR)/pkgconfig/pwrstat.pc \
	src/lib/pwrstat.py:$(PYTHONDIR)/pwrstat/__init__.py \
	/dev/null:$(PYTHONDIR)/pwrstat/py.typed

source_of = $(firstword $(subst :, ,$1))
target_of = "$(DESTDIR)$(lastword $(subst :, ,$1))"

define install_data
install -D -m 644 $(call source_of,$1) $(call target_of,$1)

endef

.PHONY: install uninstall

install: $(BUILD)/pwrstat libraries
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/pwrstat"
	$(foreach pair,$(DATA_FILES),$(call install_data,$(pair)))
	sed -i 's|^ExecStart=/usr/bin/|ExecStart=$(BINDIR)/|' "$(DESTDIR)$(UNITDIR)/pwrstat.service"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libpwrstat.so"
	sed -i -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@REQUIRES@|$(LIBRARY_REQUIRES)|; s|@RPATH@|$(RPATH)|' \
		"$(DESTDIR)$(LIBDIR)/pkgconfig/pwrstat.pc"
	sed -i 's|^_LIBRARY = .*|_LIBRARY = "$(if $(RPATH),$(LIBDIR)/)$(SONAME)"|' \
		"$(DESTDIR)$(PYTHONDIR)/pwrstat/__init__.py"

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/pwrstat" $(foreach pair,$(DATA_FILES),$(call target_of,$(pair)))
	$(RM) "$(DESTDIR)$(LIBDIR)/libpwrstat.so"
	$(RM) -r "$(DESTDIR)$(DATADIR)/pwrstat" "$(DESTDIR)$(PYTHONDIR)/pwrstat"
