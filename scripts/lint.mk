# scripts/lint compiles with the build's own flags.
.PHONY: print-flags
print-flags:
	@printf '%s\n' -std=gnu17 $(ALL_CPPFLAGS)
