# make install and make uninstall, under PREFIX and DESTDIR.

BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man

MAN_PAGES := $(notdir $(wildcard man/*.[1-8]))
man_path = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $1))/$1

.PHONY: install uninstall

install: $(BUILD)/pwrstat
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/pwrstat"
	$(foreach page,$(MAN_PAGES),install -D -m 644 man/$(page) "$(call man_path,$(page))" &&) true

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/pwrstat" $(foreach page,$(MAN_PAGES),"$(call man_path,$(page))")
