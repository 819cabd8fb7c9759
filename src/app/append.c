/* --append: whether a file can be continued, in which columns, and from where. */
#include "app/input.h"
#include "app/outfile.h"
#include "app/say.h"
#include "base/parse.h"
#include "format/log.h"
#include "text/csv_reader.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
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

/* Reads the first line, or from a little before the end. Returns NULL, or what is wrong. */
static const char *read_lines(const struct outfile *file, struct lines *lines, size_t max_lines,
			      off_t max_bytes)
{
	struct stat status;
	struct input input FREED_BY(input_close) = { AS_USER(
		file->files->user, stat(file->path, &status) == 0 && S_ISREG(status.st_mode)
					   ? userfile_open_input(file->path)
					   : -ENOENT) };
	long length = input.fd < 0 ? input.fd : -EAGAIN;
	char chunk[INPUT_CHUNK_BYTES];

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
		if (!input.is_mid_frame)
			text_clear(&lines->torn);
		else if (lines->torn.length < MAX_TORN_FRAME_BYTES)
			text_add_bytes(&lines->torn, chunk, MAX(length, 0));
	}
	lines->is_torn = input.is_mid_frame;
	lines->frames_end = input.frames_end;
	if (!length && lines->is_torn && hides_a_frame(input.fd, lines->frames_end))
		length = -EBADMSG;
	if (length < 0 && length != -ENOENT)
		return input_error_text(length);
	if (input.has_begun && file->is_compressed != (input.decoder != NULL))
		return file->is_compressed ? "it is not compressed" : "it is compressed";
	return NULL;
}

static int refuse(const struct outfile *file, const char *cause)
{
	return say_failure("cannot append to '%s', which is left as it is: %s", file->path, cause);
}

static bool is_text(struct text *line)
{
	return line->length < MAX_LINE_BYTES && strlen(text_string(line)) == line->length;
}

static bool is_json(const char *line)
{
	json_auto_t *row = json_loads(line, 0, NULL);

	return row;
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

int append_plan(const struct outfile *file, struct output_config *config)
{
	const struct format *format = config->format;
	const struct columns *columns = config->run->columns;
	struct lines lines FREED_BY(lines_free) = { 0 };
	struct reason why;

	if (format->kind == FORMAT_RECORDING)
		return say_bad_usage("--append cannot continue '%s': a recording holds one run",
				     file->path);
	if (format->kind != FORMAT_LOG && format->kind != FORMAT_DOCUMENT)
		return STATUS_OK;
	const char *cause = read_lines(file, &lines, 1, 0);
	struct text *first = lines.n_whole ? &lines.whole : &lines.unended;
	const char *line = text_string(first);
	const char *start = *line == '{' ? "{\"time\":\"" : "time,elapsed_s,";

	if (!cause && format->kind != FORMAT_LOG)
		return first->length || lines.is_torn ? refuse(file, "a document holds one run")
						      : STATUS_OK;
	/* A log that has no more than the start of its first line begins anew. */
	if (!cause && !lines.n_whole && is_text(first) && !strchr(line, '\r') && !is_json(line) &&
	    (parse_prefix(line, start) || parse_prefix(start, line)))
		return STATUS_OK;
	if (cause || (cause = find_change(line)))
		return refuse(file, cause);
	if (!is_text(first) || !format->parse_keys(line, &config->keys))
		return refuse(file,
			      phrase("its first line is not that of a %s log", format->name).text);
	config->has_crlf = strstr(line, "\r\n");
	if (log_adopt_keys(config, &why) < 0)
		return refuse(file, why.cause);
	struct column *const *added =
		FIND(columns->items, columns->count,
		     column_has(*it, COLUMN_ADDED) && !names_have(&config->keys, (*it)->key));

	if (added && !config->run->is_replay)
		return refuse(file, phrase("it has no column '%s' for --add", (*added)->key).text);
	return STATUS_OK;
}

static bool is_whole_row(struct lines *lines, const struct output_config *config)
{
	struct text *both = &lines->whole;

	if (*text_string(&lines->unended) == '{')
		return is_json(lines->unended.bytes);
	text_add(both, lines->unended.bytes);
	struct csv_reader reader = { text_string(both), both->bytes + both->length, ',' };
	struct coverage coverage = coverage_of(config->run->columns, &config->selection);
	struct text covers FREED_BY(text_free) = { 0 };
	bool is_whole = true;

	text_add_coverage(&covers, &coverage);
	while (csv_read(&reader))
		is_whole =
			reader.cells.count == config->keys.count && !reader.has_open_quote &&
			(!reader.last_cell_may_be_torn || !lines->n_whole ||
			 !strcmp(reader.cells.items[reader.cells.count - 1], text_string(&covers)));
	return is_whole;
}

int append_find_start(struct outfile *file, const struct output_config *config, char **news)
{
	struct lines lines FREED_BY(lines_free) = { 0 };
	const char *cause = read_lines(file, &lines, SIZE_MAX, MAX_LINE_BYTES);

	if (cause || (lines.n_whole < 2 && (cause = read_lines(file, &lines, SIZE_MAX, 0))))
		return refuse(file, cause);
	size_t n_cut = lines.n_bytes - lines.n_whole_bytes;
	struct text *last = &lines.unended;

	file->n_kept = INT64_MAX;
	if (lines.is_torn) {
		if (lines.torn.length >= MAX_TORN_FRAME_BYTES || lines.torn.length < n_cut)
			return refuse(file, "its compressed data is cut short; unpack it with "
					    "zstdcat, and continue that");
		/* The whole lines of the torn frame become a frame of their own, in its place. */
		file->n_kept = lines.frames_end;
		text_add_bytes(&file->held, text_string(&lines.torn), lines.torn.length - n_cut);
		*news = alloc_format(
			"the end of '%s' was cut short; the log goes on after its last whole line",
			file->path);
	} else if (n_cut && is_text(last) &&
		   (config->format->kind != FORMAT_LOG || is_whole_row(&lines, config))) {
		text_add(&file->held,
			 config->has_crlf && last->bytes[n_cut - 1] != '\r' ? "\r\n" : "\n");
	} else if (n_cut) {
		if (file->is_compressed)
			return refuse(file, "its last line is cut short");
		file->n_kept = lines.n_whole_bytes;
		*news = alloc_format("the last line of '%s' was cut short, and is removed: %.1000s",
				     file->path, text_string(last));
	}
	return STATUS_OK;
}
