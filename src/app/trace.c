/* A run as tracks for Perfetto, in Chrome's trace format: alone, or in a copy of another's. */
#include "app/credentials.h"
#include "app/input.h"
#include "app/options.h"
#include "app/say.h"
#include "text/chrome_trace.h"

#include <errno.h>
#include <sys/param.h>

enum { PART_BYTES = 256 << 10, PHASE_THREAD = 1, FIRST_GAP_THREAD = 2 };

/* Above every pid that Linux gives. */
#define OWN_PID (INT64_C(1) << 22)
#define MAX_OTHER_BYTES (UINT64_C(1) << 31)

struct track {
	struct phrase name;
	const struct rows *rows;
	int row;
	size_t place;
	bool is_in_gap;
};

/* An event's time and thread, and where they belong in the text that is held. */
struct stamp {
	size_t offset, thread;
	int64_t at_ns, slept_ns;
};

struct trace {
	struct output_config *config;
	struct rows machine, devices;
	struct track *tracks;
	size_t n_tracks;
	struct json_writer json; /* within the list of events */
	char phase[MAX_PHASE_BYTES + 1];
	int64_t epoch_ns, now_ns, slept_ns;

	/* The other trace's clock and ids are known only at the end, so the events wait. */
	struct text held;
	struct stamp *stamps;
	size_t n_stamps;
	int64_t pid, origin_ns;
	bool skips_sleep;
};

static void select_tracks(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection *columns = &config->selection;
	size_t n_kept = 0;

	for (EACH_COLUMN(column, columns)) {
		bool is_usual =
			column->def->unit == UNIT_WATT ||
			(column->def->unit == UNIT_MHZ && strcmp(column->key, "tsc_mhz") != 0);

		if (combine_is_arithmetic(column->combine) && !column_is_energy(column) &&
		    (is_usual || run->column_request->show.count ||
		     column_request_names(run->column_request, run->columns, column)))
			columns->items[n_kept++] = column;
	}
	columns->count = n_kept;
}

static void add_tracks(struct trace *trace, const struct rows *rows, int row, const char *device)
{
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];

		if (column->combine != COMBINE_LABEL && column_is_of_devices(column) == !!*device)
			PUSH(trace->tracks, trace->n_tracks,
			     (struct track){
				     phrase("%s%s%s", device, *device ? " " : "", column->name),
				     rows, row, i });
	}
}

static void open_trace(void *state, const struct output_config *config)
{
	const struct topology *topology = &config->run->machine->topology;
	struct trace *trace = state;

	trace->config = (struct output_config *)config;
	trace->json = (struct json_writer){ &trace->held, .is_compact = true, .depth = 1 };
	trace->pid = OWN_PID;
	rows_init(&trace->machine, topology, &config->selection, SCOPE_SYSTEM);
	rows_init_devices(&trace->devices, config->run->columns, &config->selection);
	add_tracks(trace, &trace->machine, SUMMARY_ROW, "");
	for (int row = FIRST_ROW; row < trace->devices.n_rows; row++)
		add_tracks(trace, &trace->devices, row,
			   topology->devices[trace->devices.group_of_row[row]].id);
}

static int64_t time_of(const struct trace *trace, const struct stamp *stamp)
{
	return trace->origin_ns + stamp->at_ns - (trace->skips_sleep ? stamp->slept_ns : 0);
}

/* A double cannot hold the date to the nanosecond. */
static void add_stamp(struct text *out, const struct trace *trace, const struct stamp *stamp)
{
	long long ns = time_of(trace, stamp), pid = trace->pid;

	text_add_format(out, ",\"ts\":%s%lld.%03lld,\"pid\":%lld,\"tid\":%lld", ns < 0 ? "-" : "",
			llabs(ns) / 1000, llabs(ns) % 1000, pid, pid + (long long)stamp->thread);
}

/* It is left open, for its arguments. */
static struct json_writer *open_event(struct trace *trace, const char *kind, const char *name,
				      size_t thread)
{
	struct json_writer *json = &trace->json;

	json_open_object(json, NULL);
	json_add_string(json_write_key(json, "ph"), kind);
	json_add_string(json_write_key(json, "name"), name);
	struct stamp stamp = { json->out->length, thread, trace->now_ns, trace->slept_ns };

	if (json->out == &trace->held)
		PUSH(trace->stamps, trace->n_stamps, stamp);
	else
		add_stamp(json->out, trace, &stamp);
	return json;
}

static void write_name(struct trace *trace, const char *what, size_t thread, const char *name)
{
	json_open_object(open_event(trace, "M", what, thread), "args");
	json_add_string(json_write_key(&trace->json, "name"), name);
	json_close(&trace->json);
	json_close(&trace->json);
}

static void write_phase(struct trace *trace, const char *kind)
{
	const char *unnamed = trace->config->run->has_phases ? "(start)" : "(run)";

	json_close(open_event(trace, kind, *trace->phase ? trace->phase : unnamed, PHASE_THREAD));
}

/* A counter's value stands until its next, so only a slice can show that there is none. */
static void set_gap(struct trace *trace, struct track *track, bool is_in_gap)
{
	size_t thread = FIRST_GAP_THREAD + (track - trace->tracks);

	if (is_in_gap && !track->is_in_gap)
		write_name(trace, "thread_name", thread, track->name.text);
	if (is_in_gap != track->is_in_gap)
		json_close(open_event(trace, is_in_gap ? "B" : "E", "not measured", thread));
	track->is_in_gap = is_in_gap;
}

static void write_value(struct trace *trace, struct track *track)
{
	const struct unit_style *style = column_style(track->rows->columns.items[track->place]);
	struct cell cell = rows_at(track->rows, track->row)[track->place];

	set_gap(trace, track, !cell_has_value(cell));
	if (track->is_in_gap)
		return;
	json_open_object(open_event(trace, "C", track->name.text, 0), "args");
	json_write_cell(
		&trace->json,
		&(struct field){ *style->symbol ? style->symbol : "value", style->log_decimals },
		cell);
	json_close(&trace->json);
	json_close(&trace->json);
}

static void add_own_start(struct text *out, const struct trace *trace)
{
	text_add_format(out, "{\"baseTimeNanoseconds\":%lld,\"traceEvents\":[",
			(long long)trace->epoch_ns);
}

static void begin_events(struct trace *trace, const struct interval *first, struct text *out)
{
	const struct provenance *run = &trace->config->run->provenance;

	trace->epoch_ns = run->epoch_ns ? run->epoch_ns : first->end_epoch_ns - first->end_ns;
	trace->now_ns = first->end_ns - first->length_ns;
	if (!trace->config->options->trace_with)
		add_own_start(trace->json.out = out, trace);
	write_name(trace, "process_name", 0, phrase("pwrstat %s", run->host).text);
	write_name(trace, "thread_name", PHASE_THREAD, "Phase");
}

/* --phase leaves holes between the intervals. */
static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct trace *trace = state;
	int64_t start_ns = interval->end_ns - interval->length_ns;
	bool is_first = so_far->n_intervals == 1,
	     follows_hole = !is_first && start_ns - trace->now_ns > NS_PER_US;
	bool is_new_phase = is_first || follows_hole || strcmp(trace->phase, interval->phase) != 0;

	if (is_first)
		begin_events(trace, interval, out);
	else if (is_new_phase)
		write_phase(trace, "E");
	for (size_t i = 0; i < trace->n_tracks && follows_hole; i++)
		set_gap(trace, &trace->tracks[i], true);
	trace->now_ns = MAX(start_ns, trace->now_ns);
	memcpy(trace->phase, interval->phase, sizeof(trace->phase));
	if (is_new_phase)
		write_phase(trace, "B");
	rows_fill(&trace->machine, interval);
	if (trace->devices.n_rows > FIRST_ROW)
		rows_fill(&trace->devices, interval);
	for (size_t i = 0; i < trace->n_tracks; i++)
		write_value(trace, &trace->tracks[i]);
	trace->slept_ns += interval->slept_ns;
	trace->now_ns = interval->end_ns;
}

/* Returns 0 or -errno. */
static int read_other(struct text *bytes, const char *path)
{
	struct input input FREED_BY(input_close) = { userfile_open_input(path) };
	long length = input.fd < 0 ? input.fd : 1;

	while (length > 0 && bytes->length <= MAX_OTHER_BYTES) {
		length = input_await(&input, text_room(bytes, INPUT_CHUNK_BYTES));
		bytes->length += MAX(length, 0);
	}
	return length > 0 ? -EFBIG : (int)length;
}

/* PyTorch counts from its base, or else from 1970; Chrome and most others by a clock since boot. */
static bool find_clock(struct trace *trace, const struct chrome_trace *other)
{
	const struct provenance *run = &trace->config->run->provenance;
	const int64_t origins_ns[] = { trace->epoch_ns - other->base_ns, run->monotonic_ns,
				       run->boot_ns };

	for (size_t i = 0; i < (other->base_ns || !run->boot_ns ? 1 : ARRAY_SIZE(origins_ns));
	     i++) {
		trace->origin_ns = origins_ns[i];
		trace->skips_sleep = i == 1;
		if (time_of(trace, trace->stamps) <= other->last_ns &&
		    time_of(trace, &trace->stamps[trace->n_stamps - 1]) >= other->first_ns)
			return true;
	}
	trace->origin_ns = trace->skips_sleep = 0;
	return false;
}

static void send_bytes(const struct trace *trace, struct text *out, const char *bytes,
		       size_t length)
{
	for (size_t sent = 0; sent < length; sent += PART_BYTES) {
		text_add_bytes(out, bytes + sent, MIN(length - sent, PART_BYTES));
		if (out->length >= PART_BYTES)
			trace->config->send_part(trace->config, out);
	}
}

/* Later events go straight out. */
static void send_held(struct trace *trace, struct text *out)
{
	size_t sent = 0;

	for (size_t i = 0; i < trace->n_stamps; sent = trace->stamps[i++].offset) {
		send_bytes(trace, out, trace->held.bytes + sent, trace->stamps[i].offset - sent);
		add_stamp(out, trace, &trace->stamps[i]);
	}
	send_bytes(trace, out, trace->held.bytes + sent, trace->held.length - sent);
	trace->json.out = out;
}

/* Returns NULL, or why it has written nothing. */
static const char *add_to_other(struct trace *trace, struct text *bytes, struct text *out)
{
	struct chrome_trace other;
	const char *fault = chrome_trace_scan(&other, text_string(bytes), bytes->length);

	if (fault)
		return fault;
	if (!find_clock(trace, &other))
		return "none of its events lies within this run, by the date or by a clock since "
		       "boot";
	trace->pid = MAX(trace->pid, other.highest_id + 1);
	send_bytes(trace, out, bytes->bytes, other.events_end);
	text_add_char(out, ',');
	send_held(trace, out);
	if (other.last_ns > time_of(trace, &trace->stamps[trace->n_stamps - 1]))
		json_close(open_event(trace, "B", "not measured", PHASE_THREAD));
	if (other.is_open)
		text_add(out, "]\n");
	else
		send_bytes(trace, out, bytes->bytes + other.events_end,
			   bytes->length - other.events_end);
	return NULL;
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct trace *trace = state;
	struct output_config *config = trace->config;
	const char *path = config->options->trace_with;
	struct text bytes FREED_BY(text_free) = { 0 };

	(void)totals;
	for (size_t i = 0; i < trace->n_tracks; i++)
		set_gap(trace, &trace->tracks[i], false);
	write_phase(trace, "E");
	if (path) {
		int error = AS_USER(config->user, read_other(&bytes, path));
		const char *fault =
			error ? input_error_text(error) : add_to_other(trace, &bytes, out);

		if (!fault)
			return;
		config->status = say_failure(
			"--trace-with '%s': %s; the trace has only pwrstat's own tracks", path,
			fault);
		add_own_start(out, trace);
		send_held(trace, out);
	}
	text_add(out, "]}\n");
}

static void close_trace(void *state)
{
	struct trace *trace = state;

	free(trace->tracks);
	free(trace->stamps);
	text_free(&trace->held);
	rows_free(&trace->machine);
	rows_free(&trace->devices);
}

const struct format trace_format = {
	.name = "trace",
	.extension = "trace",
	.help = "power, frequency and phases as tracks for Perfetto",
	.kind = FORMAT_DOCUMENT,
	.default_by = BY_SYSTEM,
	.state_size = sizeof(struct trace),
	.select = select_tracks,
	.open = open_trace,
	.sample = sample,
	.end = end,
	.close = close_trace,
};
