/* A job's sum as a document for people, as JSON and as a log. */
#include "app/reports.h"
#include "app/say.h"
#include "format/summary.h"
#include "job/job.h"
#include "report/page.h"
#include "sample/steps.h"

#include <sys/param.h>
#include <sys/stat.h>

enum { MOST_HOSTS_UNASKED = 16, PART_BYTES = 256 << 10, LINE_SLOTS = 720 };

static const struct {
	const char *watts, *joules, *name;
} figures[N_ENERGIES] = {
	{ "total_w", "total_j", "Total" },
	{ "dgpu_w", "dgpu_j", "GPUs" },
	{ "pkg_w", "pkg_j", "Processors" },
	{ "ram_w", "ram_j", "Memory" },
};

static void add_words(struct records *records, const char *name, struct phrase words)
{
	records_add_text(records, (struct field){ .shown = { name } },
			 records_keep(records, "%s", words.text));
}

static void add_name(struct records *records, const char *key, const char *name, const char *text)
{
	records_add_text(
		records,
		(struct field){ key, .shown = { name, .align = TABLE_LEFT, .is_id = true } }, text);
}

static void add_date(struct records *records, const char *key, const char *name, int64_t epoch_ns)
{
	records_add(
		records, &(struct field){ key, .shown = { name }, .is_date = true },
		(struct cell){ .bits = epoch_ns, .state = epoch_ns ? CELL_VALUE : CELL_MISSING });
}

/* A total of 0 that lacks some of its time is all lost. */
static struct energy energy_in(const struct amount *amount)
{
	bool is_lost = !amount->host_s || (amount->is_partial && !amount->joules[ENERGY_TOTAL]);
	struct energy energy = { .is_partial = amount->is_partial };

	for (int i = 0; i < N_ENERGIES; i++)
		energy.joules[i] = is_lost ? NAN : amount->joules[i];
	energy.mean_w = amount->is_partial ? NAN : energy.joules[ENERGY_TOTAL] / amount->seconds;
	return energy;
}

/* A log has no mark for a figure that is only a part, and so leaves it out. */
static void add_figures(struct records *records, const struct job *job, const struct amount *amount,
			bool is_log)
{
	const struct factors *factors = &job->options->shared.factors;
	struct energy energy = energy_in(amount);
	bool is_short = amount->seconds < 0.99 * FEWEST_STEPS * to_seconds(job->service_step_ns);

	if (is_log && energy.is_partial)
		energy.joules[ENERGY_TOTAL] = NAN;
	for (int i = 0; i < N_ENERGIES && is_log && is_short; i++)
		energy.joules[i] *= i == ENERGY_GPUS ? 1 : NAN;
	for (int i = 0; i < N_ENERGIES; i++) {
		double watts = energy.is_partial ? NAN : energy.joules[i] / amount->seconds;

		records_add_number(records, (struct field){ figures[i].watts, 3 }, watts);
		records_add_number(records, (struct field){ figures[i].joules, 6 },
				   energy.joules[i]);
	}
	FOR_EACH_FACTOR(which, factors)
		records_add_number(records, factor_fields[which],
				   factor_apply(factors, which, energy.joules[ENERGY_TOTAL]));
}

/* A row of totals: its figures for programs, and for people. */
static void add_totals(struct records *records, const struct job *job, const struct amount *amount)
{
	const struct factors *factors = &job->options->shared.factors;
	struct energy energy = energy_in(amount);

	records_add_number(records, (struct field){ "elapsed_s", 6 }, amount->seconds);
	add_figures(records, job, amount, false);
	add_words(records, "Time", phrase_time(amount->seconds));
	add_words(records, "Energy",
		  phrase_part(phrase_energy(energy.joules[ENERGY_TOTAL]), energy.is_partial));
	add_words(records, "Mean", phrase_power(energy.mean_w));
	FOR_EACH_FACTOR(which, factors)
		if (factor_names[which])
			add_words(records, factor_names[which],
				  phrase_factor(factors, which, energy));
}

static void add_labels(struct records *records, const struct job *job)
{
	FOR_EACH_KEY(job->labels, key, value) {
		bool is_taken =
			FIND(records->fields, records->n_fields, it->key && !strcmp(it->key, key));

		records_add_text(records, (struct field){ key, .is_left_out = is_taken },
				 json_string_value(value));
	}
}

static void list_hosts(struct records *records, const struct job *job, bool with_labels)
{
	for (EACH(host, job->hosts, job->n_hosts)) {
		struct piece *part = FIND(host->pieces, host->n_pieces, it->trouble.length);
		json_auto_t *covers = document_coverage(&host->pieces->coverage);

		add_name(records, "host", "Host", host->pieces->host.text);
		add_date(records, "start", NULL, host->amount.seconds ? host->pieces->from_ns : 0);
		add_totals(records, job, &host->amount);
		records_add_number(records, (struct field){ "peak_w", 3 }, host->peak_w);
		add_words(records, "Peak", phrase_power(host->peak_w));
		records_add_text(records, (struct field){ "caveat" },
				 part ? text_string(&part->trouble) : NULL);
		add_words(records, "Whole", phrase(part ? "no" : "yes"));
		records_add_text(records,
				 (struct field){ fixed_keys[KEY_COVERS],
						 .shown = { "Covers", .align = TABLE_LEFT,
							    .drop_rank = 1 } },
				 records_keep(records, "%s", json_string_value(covers)));
		if (with_labels)
			add_labels(records, job);
		records_end_row(records);
	}
}

static void list_runs(struct records *records, const struct job *job)
{
	for (EACH(run, job->runs, job->n_runs)) {
		const char *allocation = describe_string(run->launch, "allocation");
		const char *step = describe_string(run->launch, "step");

		add_name(records, "run", "Run",
			 *allocation && *step ? records_keep(records, "%s.%s", allocation, step)
					      : records_keep(records, "%td", 1 + run - job->runs));
		add_date(records, "start", "Start",
			 run->start_ns ? MAX(run->start_ns, job->start_ns) : 0);
		records_add_number(records, (struct field){ "hosts", .shown = { "Hosts" } },
				   (double)json_object_size(run->hosts));
		add_totals(records, job, &run->sum.amount);
		records_end_row(records);
	}
}

#define FOR_EACH_PHASE(phase, job)                        \
	for (EACH(phase, (job)->phases, (job)->n_phases)) \
		if ((job)->n_phases > 1 && phase->sum.n_times)

/* The highest row of the log. */
static double peak_of(const struct job *job)
{
	double peak_w = NAN;

	for (EACH(slot, job->slots, job->n_slots))
		if (slot->seconds >= to_seconds(MIN(job->step_ns / 2, SHORTEST_PEAK_NS)))
			peak_w = fmax(peak_w, energy_in(slot).mean_w);
	return job->n_slots > 1 && !job->service_step_ns ? peak_w : NAN;
}

static const char *caveat_of(struct job *job)
{
	return job->caveat.length ? text_string(&job->caveat) : NULL;
}

static void write_span(struct json_writer *json, const struct job *job, const struct amount *amount)
{
	struct records records FREED_BY(records_free) = { 0 };

	json_write(json, "elapsed_s", json_real(amount->seconds));
	json_write(json, "complete", json_boolean(!job->caveat.length && !amount->is_partial));
	json_open_object(json, "totals");
	add_figures(&records, job, amount, false);
	for (EACH(field, records.fields, records.n_fields))
		json_write_cell(json, field, records.cells[field->cell]);
	json_close(json);
}

static void write_json(struct text *out, struct job *job)
{
	struct json_writer *json = &(struct json_writer){ out };
	struct records hosts FREED_BY(records_free) = { 0 }, runs FREED_BY(records_free) = { 0 };

	json_open_object(json, NULL);
	json_write(json, "pwrstat", json_string(PWRSTAT_VERSION));
	json_write(json, "command", json_incref(job->command));
	json_write(json, "labels", json_incref(job->labels));
	json_write(json, "exit_status", job->status < 0 ? json_null() : json_integer(job->status));
	json_write_date(json, "start", job->start_ns);
	json_write_date(json, "end", job->end_ns);
	json_write(json, "hosts", json_integer((json_int_t)job->n_hosts_in_sum));
	json_write_cell(json, &(struct field){ "peak_w", 3 }, cell_of_number(peak_of(job)));
	json_write(json, fixed_keys[KEY_COVERS], document_coverage(&job->coverage));
	if (caveat_of(job))
		json_write(json, "caveat", document_string(caveat_of(job)));
	json_write(json, "missing", document_names(&job->missing));
	json_write(json, "notes", document_names(&job->notes));
	json_write_factors(json, &job->options->shared.factors,
			   caveat_of(job) || !energy_is_from_wall(&job->coverage));
	write_span(json, job, &job->sum.amount);
	list_hosts(&hosts, job, false);
	json_write_records(json, "rows", &hosts);
	list_runs(&runs, job);
	json_write_records(json, "runs", &runs);
	json_open_array(json, "phases");
	FOR_EACH_PHASE(phase, job) {
		json_open_object(json, NULL);
		json_write(json, "name", document_string(phase->name));
		write_span(json, job, &phase->sum.amount);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

struct job_log {
	struct job *job;
	struct outfile *file;
	enum records_syntax syntax;
	struct records records;
	struct text out, covers;
	const char *host; /* NULL for the rows of the sum */
};

static void write_rows(struct job_log *log)
{
	if (!log->records.syntax)
		records_write_heading(&log->out, &log->records, log->syntax);
	records_write(&log->out, &log->records, log->syntax);
	records_clear(&log->records);
	if (log->out.length > PART_BYTES)
		outfile_write(log->file, &log->out);
}

static void write_row(struct job_log *log, const struct amount *amount, int64_t end_ns,
		      const char *phase)
{
	struct records *records = &log->records;
	struct job *job = log->job;

	if (!amount->seconds)
		return;
	add_date(records, fixed_keys[KEY_TIME], NULL, end_ns);
	records_add_number(records, (struct field){ fixed_keys[KEY_ELAPSED], 6 },
			   to_seconds(end_ns - job->origin_ns));
	records_add_number(records, (struct field){ fixed_keys[KEY_INTERVAL], 6 }, amount->seconds);
	if (log->host)
		records_add_text(records, (struct field){ "host" }, log->host);
	else
		records_add_number(records, (struct field){ "hosts", 2 },
				   amount->host_s / amount->seconds);
	if (phase && job->n_phases > 1)
		records_add_text(records, (struct field){ fixed_keys[KEY_PHASE] }, phase);
	add_figures(records, job, amount, true);
	add_labels(records, job);
	if (job->options->shared.totals_only)
		records_add_text(records, (struct field){ "caveat" }, caveat_of(job));
	records_add_text(records, (struct field){ fixed_keys[KEY_COVERS] },
			 text_string(&log->covers));
	records_end_row(records);
	write_rows(log);
}

/* As in the replay of one host, -i merges samples but splits none, and a phase ends a row. */
static void write_piece(struct job_log *log, struct piece *piece)
{
	double least_s = 0.99 * to_seconds(log->job->options->shared.period_ns);
	struct piece_part part = { 0 }, held = { 0 };

	log->host = piece->host.text;
	text_clear(&log->covers);
	text_add_coverage(&log->covers, &piece->coverage);
	for (bool has_more = !log->file->has_failed; has_more;) {
		has_more = piece_walk(log->job, piece, &part);
		if (!has_more || part.phase != held.phase || held.amount.seconds >= least_s) {
			write_row(log, &held.amount, held.to_ns, log->job->phases[held.phase].name);
			held = (struct piece_part){ .phase = part.phase };
		}
		amount_add(&held.amount, &part.amount, 1);
		held.amount.seconds = held.amount.host_s;
		held.to_ns = part.to_ns;
	}
}

static void write_log(struct job_log *log)
{
	struct job *job = log->job;
	const struct options *options = &job->options->shared;

	text_add_coverage(&log->covers, &job->coverage);
	if (options->by_host && options->totals_only) {
		list_hosts(&log->records, job, true);
		write_rows(log);
	} else if (options->by_host) {
		for (EACH(piece, job->pieces, job->n_pieces))
			write_piece(log, piece);
	} else if (options->totals_only && job->n_phases > 1) {
		FOR_EACH_PHASE(phase, job)
			write_row(log, &phase->sum.amount, job->end_ns, phase->name);
	} else if (options->totals_only) {
		write_row(log, &job->sum.amount, job->end_ns, NULL);
	} else {
		for (size_t i = 0; i < job->n_slots; i++)
			write_row(log, &job->slots[i],
				  MIN(job->start_ns + (int64_t)(i + 1) * job->step_ns, job->end_ns),
				  NULL);
	}
	records_free(&log->records);
	text_free(&log->covers);
}

static void add_table(struct doc *doc, struct records *records, const char *id)
{
	struct table table FREED_BY(table_free) = { 0 };

	records_fill_table(&table, records);
	doc_gap(doc);
	doc_table(doc, &table, id);
	records_free(records);
}

static void draw(struct text *out, const struct job *job)
{
	struct series parts[N_ENERGIES], *hosts = ALLOC(struct series, job->n_hosts);
	struct stretches *stretches = &(struct stretches){ 0 };
	struct interval span = { 0 };
	bool is_kw = peak_of(job) >= 10000;
	struct timeline sum;

	for (EACH(run, job->runs, job->n_runs)) {
		for (EACH(mark, run->marks, run->sum.n_times ? run->n_marks : 0)) {
			int64_t end_ns =
				MIN(mark->end_ns, run->sum.times[run->sum.n_times - 1].to_ns);

			span.length_ns = end_ns - job->start_ns - span.end_ns;
			span.end_ns += MAX(span.length_ns, 0);
			memccpy(span.phase, job->phases[mark->phase].name, '\0', MAX_PHASE_BYTES);
			if (span.length_ns > 0)
				stretches_add(stretches, &span);
		}
	}
	timeline_init(&sum, N_ENERGIES, LINE_SLOTS);
	for (size_t i = 0; i < job->n_slots; i++) {
		struct energy energy = energy_in(&job->slots[i]);
		double per_j = energy.is_partial ? NAN : (is_kw ? 1e-3 : 1) / job->slots[i].seconds;

		span.end_ns = MIN((int64_t)(i + 1) * job->step_ns, job->end_ns - job->start_ns);
		span.length_ns = span.end_ns - (int64_t)i * job->step_ns;
		timeline_advance(&sum, &span);
		for (int each = 0; each < N_ENERGIES; each++) {
			parts[each] = (struct series){ each, phrase("%s", figures[each].name) };
			timeline_add(&sum, each, cell_of_number(energy.joules[each] * per_j), 1);
		}
	}
	page_begin_run(out, stretches, to_seconds(job->start_ns));
	page_plot(out,
		  &(struct plot){ "power", "Power of all hosts", is_kw ? UNIT_KILOWATT : UNIT_WATT,
				  &sum, stretches, .hatches_gaps = true, .series = parts,
				  .n_series = N_ENERGIES });
	/* Hosts' names differ at their ends. */
	for (size_t i = 0; i < job->n_hosts; i++) {
		const char *name = job->hosts[i].pieces->host.text;

		hosts[i] = (struct series){
			i, phrase("%s", name),
			.label = name + MAX((int)strcspn(name, ".") - PLOT_LABEL_WIDTH, 0)
		};
	}
	if (job->n_hosts > 1)
		page_plot(out, &(struct plot){ "hosts", "Power of each host", UNIT_WATT, &job->map,
					       stretches,
					       job->n_hosts > MAX_CURVES ? PLOT_MAP : PLOT_LINES,
					       .series = hosts, .n_series = job->n_hosts });
	timeline_free(&sum);
	free(hosts);
}

static void write_document(struct text *out, const struct job *job, const struct medium *medium,
			   struct terminal terminal)
{
	const struct options *options = &job->options->shared;
	bool lists_hosts =
		options->by_host || medium->is_page || job->n_hosts <= MOST_HOSTS_UNASKED;
	struct phrase place =
		phrase(" on %zu host%s%s", job->n_hosts_in_sum, job->n_hosts_in_sum == 1 ? "" : "s",
		       job->n_runs > 1 ? phrase(", over %zu runs", job->n_runs).text : "");
	struct answer answer = { energy_in(&job->sum.amount),
				 job->sum.amount.seconds,
				 peak_of(job),
				 place.text,
				 .coverage = &job->coverage,
				 .is_incomplete = job->caveat.length };
	struct records records = { 0 };
	struct text title FREED_BY(text_free) = { 0 };

	text_add(&title, "pwrstat report of a job");
	for (size_t i = 0; i < json_array_size(job->command); i++)
		text_add_item(&title, i ? " " : ": ", "%.255s",
			      json_string_value(json_array_get(job->command, i)));
	struct doc doc = doc_begin(out, medium, terminal, text_string(&title));

	doc_say(&doc, DOC_TITLE, "%s", medium == &text_medium ? "" : text_string(&title));
	answer_add(&doc, &answer, &options->factors);
	doc_gap(&doc);
	for (EACH(trouble, job->troubles.items, job->troubles.count))
		doc_say(&doc, DOC_WARNING, "%s", *trouble);
	FOR_EACH_PHASE(phase, job) {
		add_name(&records, NULL, "Phase", phase_shown(phase->name));
		add_totals(&records, job, &phase->sum.amount);
		records_end_row(&records);
	}
	add_table(&doc, &records, "phase-totals");
	if (job->n_runs > 1)
		list_runs(&records, job);
	add_table(&doc, &records, "run-totals");
	if (medium->is_page)
		draw(&doc.words, job);
	doc_flush(&doc, DOC_CHART);
	if (lists_hosts)
		list_hosts(&records, job, false);
	add_table(&doc, &records, "host-totals");
	doc_gap(&doc);
	for (size_t i = 0; i < job->notes.count; i++)
		doc_say(&doc, DOC_NOTE, "%s", job->notes.items[i]);
	if (!options->quiet) {
		text_add(&doc.words, ENERGY_IS_SHARED ". A host's total is ");
		text_add_coverage_words(&doc.words, &job->coverage);
		text_add(&doc.words, ". The job began at ");
		text_add_time(&doc.words, job->start_ns);
		if (!isnan(answer.peak_w))
			text_add_format(&doc.words, ", and its peak is the highest mean over %s",
					phrase_time(to_seconds(job->step_ns)).text);
		doc_say(&doc, DOC_NOTE, ".%s", lists_hosts ? "" : " --by host lists the hosts.");
	}
	doc_end(&doc);
}

static int write_all(struct job *job, struct reports *reports)
{
	bool has_told = false;

	for (size_t i = 0; i < reports->n_formats && !job->failure; i++) {
		const struct format *format = reports->formats[i];
		struct job_log log = { job, reports->files.items[i], format->syntax };

		if (format->kind == FORMAT_LOG)
			write_log(&log);
		else if (format->medium || format->kind == FORMAT_TEXT)
			write_document(&log.out, job,
				       format->medium ? format->medium : &text_medium,
				       terminal_of(log.file->fd));
		else
			write_json(&log.out, job);
		has_told |= format->kind != FORMAT_LOG && !log.file->path;
		outfile_write(log.file, &log.out);
		if (!job->failure)
			outfile_flush(log.file);
		text_free(&log.out);
	}
	if (!has_told && caveat_of(job))
		say("this is only a part of the job. %s", caveat_of(job));
	return job->failure ? job->failure : outfiles_drain(&reports->files);
}

bool job_is_named(const struct options *options)
{
	struct stat status;

	return options->operands.count > 1 ||
	       (options->operands.count &&
		(options->by_host ||
		 (stat(options->operands.items[0], &status) == 0 && S_ISDIR(status.st_mode))));
}

static int check_options(const struct playback_options *own, bool *wants_page)
{
	const struct options *options = &own->shared;
	const struct column_request *request = &options->column_request;

	if (own->phases.count || options->count || options->duration_ns || options->append ||
	    options->list || options->asks_who || options->cpu_list || options->gpu_list ||
	    request->show.count || request->hide.count || request->enable.count ||
	    request->require.count || request->sort || request->top ||
	    (options->by != N_GROUPINGS && options->by != BY_SYSTEM))
		return say_bad_usage(
			"the sum of several hosts takes --by host, --totals, -i, --from, "
			"--to, --label and the factors; for other options, replay one host's file");
	for (size_t i = 0; i < MAX(options->out_paths.count, 1); i++) {
		const struct format *format = format_chosen(
			options, options->out_paths.count ? options->out_paths.items[i] : NULL);

		*wants_page |= format->medium && format->medium->is_page;
		if (format->kind > FORMAT_LOG && !format->medium &&
		    strcmp(format->name, "json") != 0)
			return say_bad_usage("the sum of several hosts cannot be written as %s; "
					     "replay one host's file for that",
					     format->name);
	}
	return STATUS_OK;
}

int job_replay(const struct playback_options *own)
{
	const struct options *options = &own->shared;
	struct job job FREED_BY(job_free) = { own };
	struct reports reports FREED_BY(reports_close) = { .files.waits_for_readers = true };
	bool wants_page = false;
	int status = check_options(own, &wants_page);

	if (status || (status = playback_give_up_privilege()) ||
	    (status = job_add_up(&job, wants_page)))
		return status;
	for (EACH(label, options->labels, options->n_labels))
		json_object_set_new(job.labels, label->key, document_string(label->value));
	for (EACH(path, options->out_paths.items, options->out_paths.count))
		if (FIND(job.paths.items, job.paths.count, userfile_are_one(*it, *path)))
			return say_bad_usage("-o '%s' would overwrite a recording", *path);
	reports.files.are_private = job.is_secret;
	status = reports_open(&reports, options, NULL);
	return status ? status : write_all(&job, &reports);
}

/* Only the runs of one allocation are sure to be one job. */
int job_describe(struct text *out, const char *folder, bool quiet)
{
	struct playback_options own = { { .operands = { (char **)&folder, 1 }, .quiet = quiet } };
	struct job job FREED_BY(job_free) = { &own };
	int status = job_add_up(&job, false);

	if (status != STATUS_OK)
		return status;
	const char *allocation = describe_string(job.runs->launch, "allocation");

	if (FIND(job.runs, job.n_runs,
		 it > job.runs &&
			 (!*allocation ||
			  strcmp(allocation, describe_string(it->launch, "allocation")) != 0)))
		return say_failure(
			"%s holds %zu separate runs, whose sum would pass for one; give each its "
			"own folder, or compare what pwrstat replay --json makes of it",
			folder, job.n_runs);
	write_json(out, &job);
	return STATUS_OK;
}
