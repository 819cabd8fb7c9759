# A page's style sheet and script go into the program as the strings page_css and page_js.
$(BUILD)/program.a: $(BUILD)/page_css.o $(BUILD)/page_js.o

$(BUILD)/page_%.c: src/document/page.%
	@mkdir -p $(@D)
	{ echo 'const unsigned char page_$*[] = {' && \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && echo '0 };'; } >$@

$(BUILD)/page_%.o: $(BUILD)/page_%.c
	$(CC) $(ALL_CFLAGS) -c -o $@ $<
