#include "app/append.h"

#include "app/input.h"
#include "app/say.h"
#include "base/parse.h"
#include "column/total.h"
#include "format/log.h"
#include "text/csv_reader.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

/* The frames that pwrstat writes are much smaller. */
enum { MAX_LINE_BYTES = 256 << 10, MAX_TORN_FRAME_BYTES = 16 << 20 };

/* The last lines that were read, each cut at MAX_LINE_BYTES. */
struct lines {
	struct text whole;   /* the last that has its newline */
	struct text unended; /* what follows it */
	off_t n_whole_bytes, n_bytes;
	size_t n_whole;

	/* If the file ends within a frame: where that starts, and what can be read of it. */
	bool is_torn;
	off_t frames_end;
	struct text torn;
};

static void lines_free(struct lines *lines)
{
	text_free(&lines->whole);
	text_free(&lines->unended);
	text_free(&lines->torn);
}

static void take_bytes(struct lines *lines, const char *bytes, size_t length, size_t max_lines)
{
	while (length && lines->n_whole < max_lines) {
		const char *newline = memchr(bytes, '\n', length);
		size_t part = newline ? (size_t)(newline + 1 - bytes) : length;
		struct text line = lines->unended;

		text_add_bytes(&line, bytes, MIN(part, MAX_LINE_BYTES - line.length));
		lines->n_bytes += (off_t)part;
		lines->unended = newline ? lines->whole : line;
		if (newline) {
			lines->whole = line;
			lines->n_whole_bytes = lines->n_bytes;
			lines->n_whole++;
			text_clear(&lines->unended);
		}
		bytes += part;
		length -= part;
	}
}

static void follow_frames(struct lines *lines, const struct input *input, const char *bytes,
			  size_t length)
{
	lines->is_torn = input->is_mid_frame;
	lines->frames_end = input->frames_end;
	if (!lines->is_torn)
		text_clear(&lines->torn);
	else if (lines->torn.length < MAX_TORN_FRAME_BYTES)
		text_add_bytes(&lines->torn, bytes, length);
}

/* A damaged length makes a frame swallow those after it, and then look torn. */
static bool hides_a_frame(int fd, off_t start)
{
	char bytes[INPUT_CHUNK_BYTES];
	ssize_t length;

	for (off_t at = start + 1;
	     (length = pread(fd, bytes, sizeof(bytes), at)) >= INPUT_MAGIC_BYTES;
	     at += length - (INPUT_MAGIC_BYTES - 1))
		if (memmem(bytes, length, INPUT_MAGIC, INPUT_MAGIC_BYTES))
			return true;
	return length < 0;
}

/* Reads the first line alone, or on to the end from a little before it. Returns 0 or -1. */
static int read_lines(struct outfiles *files, const struct outfile *file, struct lines *lines,
		      size_t max_lines, off_t max_bytes, struct reason *why)
{
	struct input input = { outfile_open_input(files, file) };
	char chunk[INPUT_CHUNK_BYTES];
	long length = input.fd < 0 ? input.fd : -EAGAIN;

	lines_free(lines);
	*lines = (struct lines){ 0 };
	if (input.fd >= 0 && max_bytes && !file->is_compressed) {
		lines->n_bytes = MAX(lseek(input.fd, -max_bytes, SEEK_END), 0);
		input.has_begun = true;
	}
	while ((length > 0 || length == -EAGAIN) && lines->n_whole < max_lines &&
	       (max_lines > 1 || lines->n_bytes < MAX_LINE_BYTES)) {
		length = input_read(&input, chunk);
		take_bytes(lines, chunk, MAX(length, 0), max_lines);
		follow_frames(lines, &input, chunk, MAX(length, 0));
	}
	if (!length && lines->is_torn && hides_a_frame(input.fd, lines->frames_end))
		length = -EBADMSG;
	bool is_as_named = !input.has_begun || file->is_compressed == (input.decoder != NULL);

	input_close(&input);
	if (length < 0 && length != -ENOENT)
		return reason_fail(why, "%s", input_error_text(length));
	return is_as_named
		       ? 0
		       : reason_fail(why, "it is %scompressed", file->is_compressed ? "not " : "");
}

static int refuse(const struct outfile *file, const struct reason *why)
{
	return say_failure("cannot append to '%s', which is left as it is: %s", file->path,
			   why->cause);
}

static bool is_text(struct text *line)
{
	return line->length < MAX_LINE_BYTES && strlen(text_string(line)) == line->length;
}

static bool is_json(const char *line)
{
	json_t *row = json_loads(line, 0, NULL);

	json_decref(row);
	return row;
}

/* A log that has no more than the start of its first line begins anew. */
static bool is_torn_first_line(struct text *line)
{
	const char *bytes = text_string(line);
	const char *start = *bytes == '{' ? "{\"time\":\"" : "time,elapsed_s,";

	return is_text(line) && !strchr(bytes, '\r') && !is_json(bytes) &&
	       (parse_prefix(bytes, start) || parse_prefix(start, bytes));
}

/* What a spreadsheet or an editor may have done to a log's header; NULL if it is not that. */
static const char *find_change(const char *line)
{
	const char *time = line + strspn(line, "\xEF\xBB\xBF\"");

	if (parse_prefix(line, "\xFF\xFE") || parse_prefix(line, "\xFE\xFF"))
		return "it was saved as UTF-16; save it as UTF-8";
	if (strncasecmp(time, "time", strlen("time")) != 0)
		return NULL;
	char separator = time[strlen("time") + (time[strlen("time")] == '"')];

	if (separator == ';' || separator == '\t')
		return separator == ';'
			       ? "its cells have semicolons between them; save it with commas"
			       : "its cells have tabs between them; save it with commas";
	if (strpbrk(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") && separator == ',')
		return "its header has capital letters; pwrstat's keys are in lower case";
	return NULL;
}

static int check_added(const struct output_config *config, struct reason *why)
{
	const struct columns *columns = config->run->columns;

	for (size_t i = 0; i < columns->count && !config->run->is_replay; i++)
		if (column_has(columns->items[i], COLUMN_ADDED) &&
		    !names_have(&config->keys, columns->items[i]->key))
			return reason_fail(why, "it has no column '%s' for --add",
					   columns->items[i]->key);
	return 0;
}

static int adopt_keys(struct lines *lines, const struct format *format,
		      struct output_config *config, struct reason *why)
{
	struct text *line = lines->n_whole ? &lines->whole : &lines->unended;
	const char *change = find_change(text_string(line));

	if (format->kind != FORMAT_LOG)
		return line->length || lines->is_torn ? reason_fail(why, "a document holds one run")
						      : 0;
	if (!lines->n_whole && is_torn_first_line(line))
		return 0;
	if (change)
		return reason_fail(why, "%s", change);
	if (!is_text(line) || !format->parse_keys(text_string(line), &config->keys))
		return reason_fail(why, "its first line is not that of a %s log", format->name);
	config->has_crlf = strstr(text_string(line), "\r\n");
	return log_adopt_keys(config, why) < 0 ? -1 : check_added(config, why);
}

int append_plan(struct outfiles *files, const struct outfile *file, const struct format *format,
		struct output_config *config)
{
	struct lines lines = { 0 };
	struct reason why;

	if (format->kind == FORMAT_RECORDING)
		return say_bad_usage("--append cannot continue '%s': a recording holds one run",
				     file->path);
	if (format->kind != FORMAT_LOG && format->kind != FORMAT_DOCUMENT)
		return STATUS_OK;
	bool fits = read_lines(files, file, &lines, 1, 0, &why) == 0 &&
		    adopt_keys(&lines, format, config, &why) == 0;

	lines_free(&lines);
	return fits ? STATUS_OK : refuse(file, &why);
}

static bool is_whole_row(struct lines *lines, const struct output_config *config)
{
	struct text *both = &lines->whole;

	if (*text_string(&lines->unended) == '{')
		return is_json(lines->unended.bytes);
	text_add(both, lines->unended.bytes);
	struct csv_reader reader = { text_string(both), both->bytes + both->length, ',' };
	struct coverage coverage = coverage_of(config->run->columns, &config->selection);
	struct text covers = { 0 };
	bool is_whole = true;

	text_add_coverage(&covers, &coverage);
	while (csv_read(&reader))
		is_whole =
			reader.cells.count == config->keys.count && !reader.has_open_quote &&
			(!reader.last_cell_may_be_torn || !lines->n_whole ||
			 !strcmp(reader.cells.items[reader.cells.count - 1], text_string(&covers)));
	text_free(&covers);
	return is_whole;
}

/* The whole lines of the torn frame become a frame of their own, in its place. */
static int mend_frame(const struct outfile *file, struct lines *lines, struct log_start *start,
		      struct reason *why)
{
	size_t n_cut = lines->n_bytes - lines->n_whole_bytes;

	if (lines->torn.length >= MAX_TORN_FRAME_BYTES || lines->torn.length < n_cut)
		return reason_fail(why, "its compressed data is cut short; unpack it with zstdcat, "
					"and continue that");
	start->n_kept = lines->frames_end;
	text_add_bytes(&start->text, text_string(&lines->torn), lines->torn.length - n_cut);
	start->news = alloc_format(
		"the end of '%s' was cut short; the log goes on after its last whole line",
		file->path);
	return 0;
}

static int mend_line(const struct outfile *file, struct lines *lines, const struct format *format,
		     const struct output_config *config, struct log_start *start,
		     struct reason *why)
{
	struct text *last = &lines->unended;

	start->n_kept = INT64_MAX;
	if (!last->length)
		return 0;
	if (is_text(last) && (format->kind != FORMAT_LOG || is_whole_row(lines, config))) {
		bool needs_return = config->has_crlf && last->bytes[last->length - 1] != '\r';

		text_add(&start->text, needs_return ? "\r\n" : "\n");
		return 0;
	}
	if (file->is_compressed)
		return reason_fail(why, "its last line is cut short");
	start->n_kept = lines->n_whole_bytes;
	start->news = alloc_format("the last line of '%s' was cut short, and is removed: %.1000s",
				   file->path, text_string(last));
	return 0;
}

int append_find_start(struct outfiles *files, const struct outfile *file,
		      const struct format *format, const struct output_config *config,
		      struct log_start *start)
{
	struct lines lines = { 0 };
	struct reason why;
	int result = read_lines(files, file, &lines, SIZE_MAX, MAX_LINE_BYTES, &why);

	if (result == 0 && lines.n_whole < 2)
		result = read_lines(files, file, &lines, SIZE_MAX, 0, &why);
	if (result == 0)
		result = lines.is_torn ? mend_frame(file, &lines, start, &why)
				       : mend_line(file, &lines, format, config, start, &why);
	lines_free(&lines);
	return result < 0 ? refuse(file, &why) : STATUS_OK;
}
