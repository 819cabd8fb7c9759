/*
 * A run as tracks for Perfetto, in Chrome's trace format: alone, or added to a copy of another
 * program's trace. That one's clock is known only once it is written, so the samples are kept.
 */
#include "app/credentials.h"
#include "app/input.h"
#include "app/options.h"
#include "app/say.h"
#include "base/parse.h"
#include "base/units.h"
#include "text/chrome_trace.h"

#include <errno.h>
#include <poll.h>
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
	double *values; /* by sample; NAN is missing */
	size_t count;
};

struct moment {
	int64_t start_ns, slept_ns; /* before it, since the run began */
	const char *phase;
};

struct trace {
	const struct output_config *config;
	struct rows machine, devices;
	struct track *tracks;
	struct moment *moments; /* one for each sample, and at last one for the end */
	size_t n_tracks, n_moments;
	struct names phases;
	int64_t slept_ns, end_ns;

	/* While it is written. */
	struct json_writer json;
	int64_t pid, origin_ns;
	bool skips_sleep;
};

static void select_tracks(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection *columns = &config->selection;
	size_t n_kept = 0;

	for (size_t i = 0; i < columns->count; i++) {
		struct column *column = columns->items[i];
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

	trace->config = config;
	rows_init(&trace->machine, topology, &config->selection, SCOPE_SYSTEM);
	rows_init_devices(&trace->devices, config->run->columns, &config->selection);
	add_tracks(trace, &trace->machine, SUMMARY_ROW, "");
	for (int row = FIRST_ROW; row < trace->devices.n_rows; row++)
		add_tracks(trace, &trace->devices, row,
			   topology->devices[trace->devices.group_of_row[row]].id);
}

static void add_moment(struct trace *trace, int64_t start_ns, const char *phase, bool is_measured)
{
	struct names *phases = &trace->phases;

	if (!phases->count || strcmp(phases->items[phases->count - 1], phase) != 0)
		names_add(phases, phase);
	PUSH(trace->moments, trace->n_moments,
	     (struct moment){ start_ns, trace->slept_ns, phases->items[phases->count - 1] });
	for (struct track *track = trace->tracks; track < trace->tracks + trace->n_tracks;
	     track++) {
		struct cell cell = rows_at(track->rows, track->row)[track->place];

		PUSH(track->values, track->count,
		     is_measured && cell_has_value(cell) ? cell.value : NAN);
	}
}

/* --phase leaves holes between the intervals. */
static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct trace *trace = state;
	int64_t start_ns = interval->end_ns - interval->length_ns;

	(void)so_far, (void)out;
	rows_fill(&trace->machine, interval);
	if (trace->devices.n_rows > FIRST_ROW)
		rows_fill(&trace->devices, interval);
	if (trace->n_moments && start_ns - trace->end_ns > NS_PER_US)
		add_moment(trace, trace->end_ns, "", false);
	add_moment(trace, start_ns, interval->phase, true);
	trace->slept_ns += interval->slept_ns;
	trace->end_ns = interval->end_ns;
}

static int64_t time_of(const struct trace *trace, size_t moment)
{
	const struct moment *at = &trace->moments[moment];

	return trace->origin_ns + at->start_ns - (trace->skips_sleep ? at->slept_ns : 0);
}

/* A double cannot hold the date to the nanosecond. */
static void write_time(struct json_writer *json, const char *key, int64_t ns)
{
	text_add_format(json_write_key(json, key), "%s%lld.%03lld", ns < 0 ? "-" : "",
			llabs(ns) / 1000, llabs(ns) % 1000);
}

static struct json_writer *open_event(struct trace *trace, const char *kind, const char *name,
				      size_t thread)
{
	struct json_writer *json = &trace->json;

	if (json->out->length > PART_BYTES)
		trace->config->send_part(trace->config, json->out);
	json_open_object(json, NULL);
	text_add_format(json_write_key(json, "ph"), "\"%s\",\"pid\":%lld,\"tid\":%lld", kind,
			(long long)trace->pid, (long long)trace->pid + (long long)thread);
	json_add_string(json_write_key(json, "name"), name);
	return json;
}

static void write_name(struct trace *trace, const char *what, size_t thread, const char *name)
{
	json_write(open_event(trace, "M", what, thread), "args",
		   json_pack("{s:o}", "name", document_string(name)));
	json_close(&trace->json);
}

static void write_slice(struct trace *trace, const char *name, size_t thread, int64_t from_ns,
			int64_t to_ns)
{
	write_time(open_event(trace, "X", name, thread), "ts", from_ns);
	write_time(&trace->json, "dur", to_ns - from_ns);
	json_close(&trace->json);
}

/* A counter's value stands until its next, so only a slice can show that there is none. */
static void write_track(struct trace *trace, const struct track *track)
{
	const struct unit_style *style = column_style(track->rows->columns.items[track->place]);
	size_t thread = FIRST_GAP_THREAD + (track - trace->tracks), last = track->count - 1;
	bool has_value = FIND(track->values, track->count, !isnan(*it)), has_gap = false;

	for (size_t i = 0; i < last && has_value; i++) {
		size_t first = i;

		while (i < last && isnan(track->values[i]))
			i++;
		if (i > first)
			write_slice(trace, "not measured", thread, time_of(trace, first),
				    time_of(trace, i));
		has_gap |= i > first;
		if (i == last)
			break;
		write_time(open_event(trace, "C", track->name.text, 0), "ts", time_of(trace, i));
		json_open_object(&trace->json, "args");
		json_write_cell(&trace->json,
				&(struct field){ *style->symbol ? style->symbol : "value",
						 style->log_decimals },
				cell_of_number(track->values[i]));
		json_close(&trace->json);
		json_close(&trace->json);
	}
	if (has_gap)
		write_name(trace, "thread_name", thread, track->name.text);
}

static void write_events(struct trace *trace, int64_t until_ns)
{
	const struct run_info *run = trace->config->run;
	size_t last = trace->n_moments - 1;

	write_name(trace, "process_name", 0, phrase("pwrstat %s", run->provenance.host).text);
	write_name(trace, "thread_name", PHASE_THREAD, "Phase");
	for (size_t first = 0, i = 1; i <= last; i++) {
		const char *phase = trace->moments[first].phase;

		if (i < last && trace->moments[i].phase == phase)
			continue;
		write_slice(trace,
			    *phase            ? phase
			    : run->has_phases ? "(start)"
					      : "(run)",
			    PHASE_THREAD, time_of(trace, first), time_of(trace, i));
		first = i;
	}
	if (until_ns > time_of(trace, last))
		write_slice(trace, "not measured", PHASE_THREAD, time_of(trace, last), until_ns);
	for (size_t i = 0; i < trace->n_tracks; i++)
		write_track(trace, &trace->tracks[i]);
}

/* Returns 0 or -errno. */
static long read_other(struct text *bytes, const char *path)
{
	struct input *input = ALLOC(struct input, 1);
	long length = (input->fd = userfile_open_input(path)) < 0 ? input->fd : 1;

	while (length > 0 || length == -EAGAIN) {
		poll(&(struct pollfd){ input->fd, POLLIN }, 1, input->has_more ? 0 : -1);
		length = bytes->length > MAX_OTHER_BYTES
				 ? -EFBIG
				 : input_read(input, text_room(bytes, INPUT_CHUNK_BYTES));
		bytes->length += MAX(length, 0);
	}
	input_close(input);
	free(input);
	return length;
}

/* PyTorch counts from its base, or else from 1970; Chrome and most others by a clock since boot. */
static bool find_clock(struct trace *trace, const struct chrome_trace *other, int64_t epoch_ns)
{
	const struct provenance *run = &trace->config->run->provenance;
	const int64_t origins_ns[] = { epoch_ns - other->base_ns, run->monotonic_ns, run->boot_ns };

	for (size_t i = 0; i < (other->base_ns || !run->boot_ns ? 1 : ARRAY_SIZE(origins_ns));
	     i++) {
		trace->origin_ns = origins_ns[i];
		trace->skips_sleep = i == 1;
		if (time_of(trace, 0) <= other->last_ns &&
		    time_of(trace, trace->n_moments - 1) >= other->first_ns)
			return true;
	}
	trace->origin_ns = trace->skips_sleep = 0;
	return false;
}

static void send_bytes(struct trace *trace, const char *bytes, size_t length)
{
	for (size_t sent = 0; sent < length; sent += PART_BYTES) {
		text_add_bytes(trace->json.out, bytes + sent, MIN(length - sent, PART_BYTES));
		trace->config->send_part(trace->config, trace->json.out);
	}
}

/* Returns NULL, or why it has written nothing. */
static const char *add_to_other(struct trace *trace, struct text *bytes, int64_t epoch_ns)
{
	struct chrome_trace other;
	const char *fault = chrome_trace_scan(&other, text_string(bytes), bytes->length);

	if (fault)
		return fault;
	if (!find_clock(trace, &other, epoch_ns))
		return "none of its events lies within this run, by the date or by a clock since "
		       "boot";
	trace->pid = MAX(trace->pid, other.highest_id + 1);
	send_bytes(trace, bytes->bytes, other.events_end);
	trace->json.needs_comma = true;
	trace->json.depth = 1;
	write_events(trace, other.last_ns);
	send_bytes(trace, bytes->bytes + other.events_end,
		   other.is_open ? 0 : bytes->length - other.events_end);
	text_add(trace->json.out, other.is_open ? "]\n" : "");
	return NULL;
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct trace *trace = state;
	struct output_config *config = (struct output_config *)trace->config;
	const char *path = config->options->trace_with, *fault = NULL;
	int64_t epoch_ns = config->run->provenance.epoch_ns
				   ? config->run->provenance.epoch_ns
				   : totals->all.end_epoch_ns - totals->all.end_ns;
	struct text bytes = { 0 };

	add_moment(trace, trace->end_ns, "", false);
	trace->json = (struct json_writer){ out, .is_compact = true };
	trace->pid = OWN_PID;
	if (path) {
		long error = user_act_as(config->user);

		error = error ? error : read_other(&bytes, path);
		user_act_as_self(config->user);
		fault = error ? input_error_text(error) : add_to_other(trace, &bytes, epoch_ns);
		text_free(&bytes);
	}
	if (path && !fault)
		return;
	if (fault)
		config->status = say_failure(
			"--trace-with '%s': %s; the trace has only pwrstat's own tracks", path,
			fault);
	json_open_object(&trace->json, NULL);
	json_write(&trace->json, "baseTimeNanoseconds", json_integer(epoch_ns));
	json_open_array(&trace->json, "traceEvents");
	write_events(trace, 0);
	json_close(&trace->json);
	json_close(&trace->json);
}

static void close_trace(void *state)
{
	struct trace *trace = state;

	for (size_t i = 0; i < trace->n_tracks; i++)
		free(trace->tracks[i].values);
	free(trace->tracks);
	free(trace->moments);
	names_free(&trace->phases);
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
