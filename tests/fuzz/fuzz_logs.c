/* What finds its way into logs: the first line of one that is continued, and marks. */
#include "fuzz.h"
#include "offered.h"

#include "app/marks.h"
#include "app/options.h"
#include "format/log.h"

#include <unistd.h>

static void require_one_row(const struct format *format, const struct output_config *config,
			    const char *phase)
{
	struct catalogue *catalogue = config->run->columns->catalogue;
	void *state = alloc_zeroed(format->state_size, 1);
	struct interval interval;
	struct text row = { 0 };

	selection_want(&config->selection, catalogue);
	catalogue_lay_out(catalogue);
	interval_init(&interval, catalogue);
	snprintf(interval.phase, sizeof(interval.phase), "%s", phase);
	format->open(state, config);
	format->sample(state, &interval, NULL, &row);
	REQUIRE(strcspn(text_string(&row), "\r\n") == row.length - 1);
	if (strcmp(format->name, "jsonl") == 0) {
		json_t *object = json_loads(row.bytes, JSON_REJECT_DUPLICATES, NULL);
		const char *logged = json_string_value(json_object_get(object, "phase"));

		REQUIRE(json_object_size(object) == config->keys.count);
		REQUIRE(!logged || strcmp(logged, phase) == 0);
		json_decref(object);
	}
	format->close(state);
	interval_free(&interval);
	text_free(&row);
	free(state);
}

static void continue_log(const struct format *format, const char *first_line, const char *phase)
{
	struct offered offered;
	struct run_info run = { .machine = &offered.machine,
				.columns = &offered.columns,
				.column_request = &(struct column_request){ 0 } };
	struct output_config config = { format, &run };
	struct reason why;

	offered_init(&offered);
	if (format->parse_keys(first_line, &config.keys) && log_adopt_keys(&config, &why) == 0)
		require_one_row(format, &config, phase);
	selection_free(&config.selection);
	names_free(&config.keys);
	offered_free(&offered);
}

/* Leaves the last mark in `name`. A pipe is sure to take a page without blocking. */
static void read_marks(const uint8_t *data, size_t size, char name[MAX_PHASE_BYTES + 1])
{
	struct notices notices = { 0 };
	int ends[2];

	REQUIRE(pipe(ends) == 0 && write(ends[1], data, size < 4096 ? size : 4096) >= 0);
	close(ends[1]);
	struct marks marks = { ends[0], -1, .chunk = ALLOC(char, MARKS_CHUNK_BYTES) };

	while (marks.fd >= 0)
		for (marks_read(&marks, &notices); marks_next(&marks, name);)
			REQUIRE(name[0] != ' ' && !strpbrk(name, "\033\r\n\t"));
	marks_close(&marks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *newline = memchr(data, '\n', size);
	char *first_line = fuzz_string(data, newline ? (size_t)(newline - data) + 1 : size);
	char phase[MAX_PHASE_BYTES + 1] = "";

	read_marks(data, size, phase);
	continue_log(format_by_name(interval_formats, *first_line == '{' ? "jsonl" : "csv"),
		     first_line, phase);
	free(first_line);
	return 0;
}
