# The report's style sheet and script go into the program as the strings report_css and report_js.
$(BUILD)/program.a: $(BUILD)/report_css.o $(BUILD)/report_js.o

$(BUILD)/report_%.c: src/report/report.%
	@mkdir -p $(@D)
	{ echo 'const unsigned char report_$*[] = {' && \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && echo '0 };'; } >$@

$(BUILD)/report_%.o: $(BUILD)/report_%.c
	$(CC) $(ALL_CFLAGS) -c -o $@ $<
