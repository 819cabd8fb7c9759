/* Any bytes as a recording, through the reader and into a format that their number picks. */
#include "fuzz.h"

#include "app/options.h"
#include "recording/reader.h"
#include "recording/time_range.h"

#include <ctype.h>
#include <sys/param.h>

enum { CHUNK_BYTES = 1000 };

struct player {
	struct pwr_reader reader;
	struct time_range time_range;
	struct column_request column_request;
	struct notices notices;
	struct run_info run_info;
	const struct format *format;
	struct output_config config;
	void *state;
	struct text text;
	struct totals totals;
	struct usage usage;
};

static void show(struct player *player, const struct interval *interval)
{
	if (!interval)
		return;
	REQUIRE(interval->length_ns > 0 && interval->end_ns >= player->totals.all.end_ns);
	totals_add(&player->totals, interval);
	player->totals.all.usage = &player->usage;
	if (interval->usage)
		usage_merge(&player->usage, interval->usage);
	if (player->format->sample)
		player->format->sample(player->state, interval, &player->totals, &player->text);
}

static void plan(struct output_config *config, const struct format *format,
		 const struct run_info *run)
{
	static const struct options none;

	*config = (struct output_config){ format, run, .options = &none, .by = format->default_by };
	selection_make(&config->selection, run->columns, run->machine, run->column_request,
		       format_preset(format));
	selection_group(&config->selection, run->columns, config->by);
	if (format->select)
		format->select(config);
	selection_want(&config->selection, run->columns->catalogue);
}

static void open_format(struct player *player, bool merges)
{
	struct recording *recording = &player->reader.recording;
	struct catalogue *catalogue = &recording->counters.catalogue;

	names_add(&player->column_request.enable, "all");
	player->run_info = recording->run;
	player->run_info.column_request = &player->column_request;
	player->run_info.notices = &player->notices;
	plan(&player->config, player->format, &player->run_info);
	catalogue_lay_out(catalogue);
	totals_init(&player->totals, catalogue, recording->run.has_phases);
	player->time_range = (struct time_range){ .to.ns = INT64_MAX,
						  .period_ns = merges ? 1500000000 : 0,
						  .slack_ns = recording->run.period_ns / 100 };
	player->state = alloc_zeroed(player->format->state_size, 1);
	if (player->format->open)
		player->format->open(player->state, &player->config);
	if (player->format->begin)
		player->format->begin(player->state, &player->text);
}

static size_t count(const char *text, const char *part)
{
	size_t found = 0;

	for (; (text = strstr(text, part)); text++)
		found++;
	return found;
}

static void check_text(const char *format, char *text)
{
	if (strcmp(format, "html") == 0)
		REQUIRE(count(text, "<script") == 1 && count(text, "</script") == 1);
	if (strcmp(format, "json") == 0) {
		json_t *document = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);

		REQUIRE(document);
		json_decref(document);
	}
	for (char *line; (strcmp(format, "jsonl") == 0 || strcmp(format, "pwr") == 0) &&
			 (line = strsep(&text, "\n")) && *line;) {
		json_t *row = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);

		REQUIRE(row);
		json_decref(row);
	}
}

static void close_format(struct player *player)
{
	const struct format *format = player->format;

	if (!player->state)
		return;
	show(player, time_range_flush(&player->time_range));
	if (player->totals.n_intervals) {
		if (format->end)
			format->end(player->state, &player->totals, &player->text);
		check_text(format->name, text_string(&player->text));
	}
	if (format->close)
		format->close(player->state);
	free(player->state);
	text_free(&player->text);
	selection_free(&player->config.selection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct player *player = ALLOC(struct player, 1);
	struct pwr_reader *reader = &player->reader;
	size_t fed = 0, n_formats = 1;

	while (interval_formats[n_formats])
		n_formats++;
	player->format = interval_formats[size / 2 % n_formats];
	for (enum pwr_event event;
	     (event = pwr_reader_next(reader)) != PWR_END && event != PWR_REFUSAL;) {
		size_t length = MIN(size - fed, CHUNK_BYTES);

		if (event == PWR_NEED_INPUT) {
			pwr_reader_feed(reader, (const char *)data + fed, length);
			fed += length;
		} else if (event == PWR_HEADER) {
			open_format(player, size % 2);
		} else if (event == PWR_INTERVAL) {
			for (const struct interval *left = reader->interval; left;)
				show(player, time_range_add(&player->time_range, &left));
		}
	}
	close_format(player);
	sample_free(&player->time_range.sum);
	totals_free(&player->totals);
	usage_free(&player->usage);
	names_free(&player->column_request.enable);
	pwr_reader_free(reader);
	free(player);
	return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static bool is_in_word(uint8_t byte)
{
	return !strchr("\"{}[],:\n", byte);
}

/* A changed byte seldom leaves valid JSON, so mostly a word or number gives way to another. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	static const char *const numbers[] = { "0",
					       "1",
					       "2",
					       "-1",
					       "8191",
					       "2147483647",
					       "1e30",
					       "1e-30",
					       "-1e30",
					       "null",
					       "[]",
					       "2305843009213693951",
					       "9223372036854775807",
					       "{\"state\":\"lost\"}",
					       "{\"state\":\"short\",\"value\":1}" };
	static const char *const words[] = { "cpu",
					     "core",
					     "module",
					     "die",
					     "package",
					     "system",
					     "delta",
					     "mean",
					     "peak",
					     "flags",
					     "last",
					     "efficient",
					     "0xffffffffffffffff",
					     "core_kind",
					     "core_c1",
					     "cores_energy",
					     "state_time",
					     "added_core_percent",
					     "added_cpu_raw",
					     "</script>",
					     "" };
	size_t start = size ? rand_r(&seed) % size : 0;

	while (start < size && !is_in_word(data[start]))
		start++;
	if (start == size || rand_r(&seed) % 4 == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	size_t end = start;

	while (start && is_in_word(data[start - 1]))
		start--;
	while (end < size && is_in_word(data[end]))
		end++;
	const char *other = isdigit(data[end - 1]) && !memchr(data + start, 'x', end - start)
				    ? numbers[rand_r(&seed) % ARRAY_SIZE(numbers)]
				    : words[rand_r(&seed) % ARRAY_SIZE(words)];
	size_t length = strlen(other);

	if (size - (end - start) + length > max_size)
		return LLVMFuzzerMutate(data, size, max_size);
	memmove(data + start + length, data + end, size - end);
	for (size_t i = 0; i < length; i++)
		data[start + i] = other[i];
	return size - (end - start) + length;
}
