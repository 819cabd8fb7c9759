/* Splits a recording into lines, checks that they follow one another, and bridges what is lost. */
#include "recording/syntax.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* A clock that has not moved gives an interval of 1 ns, so neighbours may overlap a little. */
#define OVERLAP_NS NS_PER_US

/* From the functions that take a line: it gave nothing to tell. */
#define NOTHING PWR_NEED_INPUT

/* A reading takes at most 6 tokens, and a header about 31 for each CPU. */
enum { BASE_TOKENS = 1 << 20, TOKENS_PER_READING = 6 };

struct line {
	const char *bytes; /* without white space around it */
	size_t length;
	bool is_whole; /* its newline has come */
	struct checksum checksum;
};

#define TELL(reader, event, ...) (reason_fail(&(reader)->why, __VA_ARGS__), (event))

void pwr_reader_feed(struct pwr_reader *reader, const char *bytes, size_t length)
{
	struct text *input = &reader->input;

	if (reader->taken) {
		input->length -= reader->taken;
		reader->searched -= reader->taken;
		memmove(input->bytes, input->bytes + reader->taken, input->length);
		reader->taken = 0;
	}
	text_add_bytes(input, bytes, length);
	reader->input_has_ended = !length;
}

void pwr_reader_free(struct pwr_reader *reader)
{
	struct recording *recording = &reader->recording;

	interval_free(&reader->read);
	interval_free(&reader->lost);
	json_decref(reader->header);
	tokens_free(&reader->tokens);
	tokens_free(&reader->usage_tokens);
	usage_free(&reader->usage);
	text_free(&reader->input);
	free(recording->labels);
	names_free(&recording->show);
	names_free(&recording->enable);
	names_free(&recording->notes);
	names_free(&recording->argv);
	names_free(&recording->command);
	columns_free(&recording->counters.columns);
	catalogue_free(&recording->counters.catalogue);
	free(recording->counters.recorded);
	topology_free(&recording->machine.topology);
}

static enum pwr_event refuse_kind(struct pwr_reader *reader, struct line line)
{
	const char *hint = "";

	if (parse_prefix(line.bytes, "time,") || parse_prefix(line.bytes, "{\"time\":"))
		hint = " but a log; to record a run, use -o FILE.pwr";
	else if (parse_prefix(line.bytes, "\x1f\x8b"))
		hint = "; it is compressed, so try: zcat FILE | pwrstat replay -";
	else if (parse_prefix(line.bytes, "{\"type\":\"interval\""))
		hint = ": the header, which is a recording's first line, is missing";
	return TELL(reader, PWR_REFUSAL, "it is not a pwrstat recording%s", hint);
}

static enum pwr_event take_header(struct pwr_reader *reader, struct line line,
				  const struct token *object, json_t *header)
{
	json_int_t version = json_integer_value(json_object_get(header, "version"));
	const char *format = token_string(token_member(object, "format"));
	struct reason fault;

	if (!header && parse_prefix(line.bytes, "{\"type\":\"header\""))
		return TELL(reader, PWR_REFUSAL, "its header is %s",
			    line.is_whole ? "damaged: it is not JSON" : "cut short");
	if (!header || !format || strcmp(format, PWR_FORMAT) != 0)
		return refuse_kind(reader, line);
	if (version > PWR_VERSION)
		return TELL(reader, PWR_REFUSAL,
			    "it is a recording of version %lld, which needs a newer pwrstat; this "
			    "one reads up to version %d",
			    version, PWR_VERSION);
	if (version < 1)
		return TELL(reader, PWR_REFUSAL, "its header is damaged: it gives no version");
	reader->header = json_incref(header);
	if (pwr_restore_run(&reader->recording, header, &fault) < 0)
		return TELL(reader, PWR_REFUSAL, "its header cannot be used: %s", fault.cause);
	reader->recording.run.measuring_notes = &reader->recording.notes;
	json_object_del(header, "machine"); /* most of the tree, and of no more use */
	pwr_restore_origin(&reader->recording.run.provenance, object);
	reader->header_is_suspect = pwr_seal_is_broken(line.checksum);
	reader->end_ns = reader->recording.start_ns;
	return PWR_HEADER;
}

static enum pwr_event damaged(struct pwr_reader *reader, const char *fault)
{
	reader->has_met_damage = true;
	return TELL(reader, PWR_WARNING,
		    "line %" PRIu64 " is damaged, and what it held is lost: %s",
		    reader->line_number, fault);
}

static enum pwr_event take_cpus(struct pwr_reader *reader, const json_t *list)
{
	struct reason fault;

	if (pwr_restore_cpus(&reader->recording.machine.topology, list, &fault) < 0)
		return damaged(reader, fault.cause);
	return NOTHING;
}

/*
 * The files of a rotated recording may be joined, oldest first. A header that was kept ready for a
 * rotation has an early start, and only its origin shows that it is this run's.
 */
static enum pwr_event take_later_header(struct pwr_reader *reader, const struct token *object,
					const json_t *header)
{
	static const char *const constants[] = { "version", "argv", "counters" };
	json_auto_t *origin = pwr_describe_origin(&reader->recording.run.provenance);
	const json_t *its_origin = json_object_get(header, "origin");
	bool continues = origin && its_origin ? !reader->has_end && json_equal(origin, its_origin)
					      : pwr_read_time(object, "start_ns") >= reader->end_ns;

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		continues &= json_equal(json_object_get(header, constants[i]),
					json_object_get(reader->header, constants[i]));
	if (!continues)
		return TELL(reader, PWR_REFUSAL,
			    "line %" PRIu64 " begins a recording that does not continue this one",
			    reader->line_number);
	return take_cpus(reader, json_object_get(json_object_get(header, "machine"), "cpus"));
}

/* Makes a lost interval of any time up to `end_ns` that no line accounts for. */
static enum pwr_event bridge_gap(struct pwr_reader *reader, int64_t end_ns, int64_t epoch_ns,
				 const char *phase)
{
	const struct topology *topology = &reader->recording.machine.topology;
	struct interval *lost = &reader->lost;
	bool is_explained = reader->has_met_damage;

	reader->has_met_damage = false;
	/* A recording that was cut from a longer one starts where its first interval does. */
	if (end_ns - reader->end_ns <= OVERLAP_NS || !(reader->has_begun || is_explained))
		return NOTHING;
	lost->end_ns = end_ns;
	lost->end_epoch_ns = MAX(epoch_ns, 0);
	lost->length_ns = end_ns - reader->end_ns;
	snprintf(lost->phase, sizeof(lost->phase), "%s", phase);
	memset(lost->presence, CPU_ONLINE, topology->count[SCOPE_CPU]);
	for (EACH(counter, lost->catalogue->wanted, lost->catalogue->n_wanted))
		for (int unit = 0; unit < topology->count[(*counter)->scope]; unit++)
			if (topology->units[(*counter)->scope][unit].watched)
				lost->readings[(*counter)->slot + unit].state = READING_LOST;
	reader->end_ns = end_ns;
	reader->lost_is_due = true;
	if (is_explained)
		return NOTHING;
	return TELL(reader, PWR_WARNING, "%.3f s are missing before line %" PRIu64,
		    to_seconds(lost->length_ns), reader->line_number);
}

/* The first release's header has no nodes or caches, but each interval has their ids. */
static void group_cpus(struct topology *topology, const struct interval *interval)
{
	for (size_t i = 0; i < interval->catalogue->n_wanted; i++) {
		const struct counter *counter = interval->catalogue->wanted[i];
		enum grouping by =
			counter->kind == KIND_LAST ? counter_grouping(counter) : N_GROUPINGS;

		for (int cpu = 0; by != N_GROUPINGS && cpu < topology->count[SCOPE_CPU]; cpu++) {
			const struct reading *id = interval_reading(
				interval, counter, topology->cpus[cpu].unit[counter->scope]);

			if (id->elapsed_ns && id->bits <= INT32_MAX)
				topology_set_group(topology, cpu, by, (int)id->bits);
		}
	}
}

static enum pwr_event take_interval(struct pwr_reader *reader, const struct token *object)
{
	struct interval *read = &reader->read;
	struct reason fault;
	int64_t covered_ns =
		pwr_restore_interval(read, &reader->recording.counters, object, &fault);

	if (covered_ns < 0)
		return damaged(reader, fault.cause);
	int64_t start_ns = read->end_ns - read->length_ns;

	/* Compressed intervals may have been held back while a new header was written. */
	if (!reader->has_begun && !reader->has_end && start_ns >= 0)
		reader->end_ns = MIN(reader->end_ns, start_ns);
	if (read->end_ns < reader->end_ns || start_ns < reader->end_ns - OVERLAP_NS)
		return damaged(reader, "it goes back in time");
	if (covered_ns > INT64_MAX / 2 - reader->covered_ns)
		return damaged(reader, "its times are too long");
	enum pwr_event event =
		bridge_gap(reader, start_ns, read->end_epoch_ns - read->length_ns,
			   strcmp(reader->phase, read->phase) == 0 ? read->phase : LOST_PHASE);

	pwr_restore_origin(&reader->recording.run.provenance, object);
	group_cpus(&reader->recording.machine.topology, read);
	memcpy(reader->phase, read->phase, sizeof(reader->phase));
	reader->covered_ns += covered_ns;
	reader->end_ns = read->end_ns;
	reader->has_begun = reader->read_is_due = true;
	return event;
}

static enum pwr_event take_end(struct pwr_reader *reader, const struct token *object)
{
	const struct token *status = token_member(object, "exit_status");
	const char *caveat = token_string(token_member(object, "caveat"));
	int64_t epoch_ns = pwr_read_time(object, "epoch_ns"),
		end_ns = pwr_read_time(object, "end_ns");

	if (epoch_ns < 0 || end_ns < 0 || end_ns > INT64_MAX / 4 ||
	    pwr_read_time(object, "own_cpu_ns") < 0)
		return damaged(reader, "its times are not valid");
	reader->has_end = true;
	reader->own_cpu_ns = pwr_read_time(object, "own_cpu_ns");
	reader->start_epoch_ns = MAX(pwr_read_time(object, "start_epoch_ns"), 0);
	reader->command_cpu_ns = MAX(pwr_read_time(object, "command_cpu_ns"), 0);
	reader->instructions = MAX(pwr_read_time(object, "instructions"), 0);
	reader->is_incomplete = token_is(token_member(object, "incomplete"), TOKEN_TRUE);
	caveat = caveat ? caveat : "the recording says that it does not match its run";
	parse_one_line(reader->caveat, sizeof(reader->caveat), caveat, strlen(caveat));
	reader->has_status = token_is(status, TOKEN_INTEGER);
	reader->status = reader->has_status ? (int)(status->integer & 0xff) : 0;
	return bridge_gap(reader, end_ns, epoch_ns,
			  reader->recording.run.has_phases ? LOST_PHASE : "");
}

/* Lines of a type that this release does not know are passed over. */
static enum pwr_event take_later_line(struct pwr_reader *reader, struct line line,
				      const struct token *object, const json_t *tree)
{
	const char *type = token_string(token_member(object, "type"));

	if (!object && !line.is_whole)
		return TELL(reader, PWR_WARNING,
			    "the last line, %" PRIu64 ", is cut short, and is left out",
			    reader->line_number);
	if (!type)
		return damaged(reader, object ? "it has no type" : "it is not JSON");
	if (strcmp(type, "header") == 0)
		return take_later_header(reader, object, tree);
	if (pwr_seal_is_broken(line.checksum))
		return damaged(reader, "it does not match its checksum");
	if (strcmp(type, "interval") == 0)
		return take_interval(reader, object);
	if (strcmp(type, "who") == 0) {
		struct tokens spare = reader->usage_tokens;

		reader->usage_tokens = reader->tokens;
		reader->tokens = spare;
	}
	const char *text = token_string(token_member(object, "text"));
	char note[NOTICE_BYTES];

	if (text && strcmp(type, "notice") == 0) {
		COPY_LINE(note, text);
		run_add_note(&reader->recording.run, note);
	}
	if (strcmp(type, "cpus") == 0)
		return take_cpus(reader, json_object_get(tree, "cpus"));
	return strcmp(type, "end") == 0 ? take_end(reader, object) : NOTHING;
}

/* The few lines that describe the machine also become trees, where a list takes four times more. */
static enum pwr_event take_line(struct pwr_reader *reader, struct line line)
{
	const struct recording *recording = &reader->recording;
	size_t n_readings =
		recording->counters.n_recorded * recording->machine.topology.count[SCOPE_CPU];

	line.checksum = pwr_find_seal(line.bytes, line.length);
	const struct token *object =
		tokens_read(&reader->tokens, line.bytes, line.length,
			    BASE_TOKENS + TOKENS_PER_READING * n_readings, &line.checksum);
	const char *type = token_string(token_member(object, "type"));
	bool needs_tree = object && (!reader->header ||
				     (type && (!strcmp(type, "header") || !strcmp(type, "cpus"))));

	if (reader->tokens.are_too_many ||
	    (needs_tree && object->span + 3 * reader->tokens.n_lists > BASE_TOKENS))
		return reader->header
			       ? damaged(reader, "it has more parts than a line can need")
			       : TELL(reader, PWR_REFUSAL,
				      "its first line has more parts than a header can need");
	json_auto_t *tree = needs_tree ? json_loadb(line.bytes, line.length, 0, NULL) : NULL;

	return reader->header ? take_later_line(reader, line, object, tree)
			      : take_header(reader, line, object, tree);
}

/* Finds the next line, or as much of it as has come. */
static struct line peek(struct pwr_reader *reader)
{
	const char *input = text_string(&reader->input);
	const char *start = input + reader->taken;
	const char *newline =
		memchr(input + reader->searched, '\n', reader->input.length - reader->searched);
	const char *end = newline ? newline : input + reader->input.length;

	reader->searched = end - input;
	if (!reader->line_number && parse_prefix(start, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);
	start += strspn(start, " \t\r");
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	return (struct line){ start, end - start, newline };
}

/* Where every interval should have usage, one whose line is damaged has only the row (lost). */
static enum pwr_event give_out(struct pwr_reader *reader)
{
	struct interval *interval = reader->lost_is_due ? &reader->lost : &reader->read;
	const struct usage_plan *plan = &reader->recording.usage;

	*(reader->lost_is_due ? &reader->lost_is_due : &reader->read_is_due) = false;
	reader->interval = interval;
	if (!reader->recording.run.usage)
		return PWR_INTERVAL;
	if (!reader->usage.domains)
		usage_init(&reader->usage, plan->n_packages, plan->n_gpus);
	usage_clear(&reader->usage);
	interval->usage = &reader->usage;
	if (!pwr_restore_usage(&reader->usage, reader->usage_tokens.items, interval->end_ns)) {
		usage_clear(&reader->usage);
		usage_lost_row(&reader->usage);
		interval->usage = plan->place == USAGE_AT_TIMES ? NULL : &reader->usage;
	}
	return PWR_INTERVAL;
}

enum pwr_event pwr_reader_next(struct pwr_reader *reader)
{
	if (reader->header && !reader->read.readings) {
		interval_init(&reader->read, &reader->recording.counters.catalogue);
		interval_init(&reader->lost, &reader->recording.counters.catalogue);
		if (reader->header_is_suspect)
			return TELL(
				reader, PWR_WARNING,
				"its header does not match its checksum, so it was edited or is "
				"damaged");
	}
	while (!reader->lost_is_due && !reader->read_is_due) {
		struct line line = peek(reader);

		if (!reader->header && line.length >= strlen(BYTE_ORDER_MARK) && *line.bytes != '{')
			return refuse_kind(reader, line);
		if (reader->searched - reader->taken > PWR_MAX_LINE_BYTES)
			return TELL(reader, PWR_REFUSAL, "line %" PRIu64 " is longer than %d MB",
				    reader->line_number + 1, PWR_MAX_LINE_BYTES >> 20);
		if (!line.is_whole && !reader->input_has_ended)
			return PWR_NEED_INPUT;
		if (reader->taken == reader->input.length)
			return reader->header ? PWR_END : TELL(reader, PWR_REFUSAL, "it is empty");
		reader->taken = reader->searched += line.is_whole;
		reader->line_number++;
		enum pwr_event event = line.length ? take_line(reader, line) : NOTHING;

		if (event != NOTHING)
			return event;
	}
	return give_out(reader);
}
