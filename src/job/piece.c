/* Reads one host's recording as a list of joules over time. */
#include "app/say.h"
#include "job/job.h"
#include "sample/steps.h"

#include <sys/param.h>
#include <sys/stat.h>

/* Samples beyond this are not kept for the second pass. */
enum { MOST_KEPT_BYTES = 64 << 20 };

struct piece_reader {
	struct job *job;
	struct piece *piece;
	struct input input;
	struct pwr_reader reader;
	struct energy_rows rows;
	struct sample held; /* the samples from n_settled on, which wait for joules that are owed */
	struct sample all, stint; /* if counts come in steps: the run, and its present phase */
	size_t n_samples, n_settled, n_before_stint;
	int phase;
};

static int64_t length_of(const struct piece *piece, const struct job_sample *sample)
{
	return sample->end_ns - (sample == piece->samples ? piece->start_ns : sample[-1].end_ns);
}

/* Of those that come up in reading, the first will do. */
static void note_trouble(struct piece *piece, const char *words)
{
	text_add(&piece->trouble, piece->trouble.length ? "" : words);
}

static int find_phase(struct job *job, const char *name)
{
	const struct job_phase *phase = FIND(job->phases, job->n_phases, !strcmp(it->name, name));

	if (!phase && job->n_phases <= MAX_PHASES + 1)
		PUSH(job->phases, job->n_phases,
		     (struct job_phase){
			     alloc_string(job->n_phases > MAX_PHASES ? POOLED_PHASES : name) });
	return (int)(phase ? (size_t)(phase - job->phases) : job->n_phases - 1);
}

/* The job keeps the labels that all its recordings share. */
static void share_labels(struct job *job, const struct run_info *run)
{
	json_t *own = document_labels(run->labels, run->n_labels), *value;
	const char *key;
	void *spare;

	if (!job->labels) {
		job->labels = json_incref(own);
		job->command = document_strings(run->command);
	}
	json_object_foreach_safe(job->labels, spare, key, value)
	{
		if (!json_equal(value, json_object_get(own, key)))
			json_object_del(job->labels, key);
	}
	json_decref(own);
}

static void take_header(struct piece_reader *reading)
{
	const struct run_info *run = &reading->reader.recording.run;
	struct energy_columns chosen = energy_want(run->columns, NULL);
	struct piece *piece = reading->piece;

	catalogue_lay_out(run->columns->catalogue);
	energy_rows_init(&reading->rows, run->columns, chosen);
	if (piece->n_samples)
		return;
	if (*run->provenance.host) {
		piece->host = phrase("%s", run->provenance.host);
		piece->boot_id = phrase("%s", run->provenance.boot_id);
	}
	piece->launch = json_incref(run->job);
	piece->coverage = reading->rows.coverage;
	piece->period_ns = run->period_ns;
	piece->has_energy = chosen.items[ENERGY_TOTAL];
	piece->has_gpus = chosen.items[ENERGY_GPUS];
	for (EACH(device, run->machine->topology.devices,
		  run->machine->topology.count[SCOPE_DEVICE]))
		if (device->kind == DEVICE_GPU && device->in_total)
			names_add(&piece->cards, device->bus);
	share_labels(reading->job, run);
	if (!piece->has_energy)
		text_add_format(&piece->trouble, "no energy was measured: %s",
				reason_text(columns_built_in(run->columns, "total_j")->why).text);
}

/* Shares the interval's energy out among the samples that it is made of. */
static void settle(struct piece_reader *reading, const struct interval *interval)
{
	struct piece *piece = reading->piece;
	struct energy energy = energy_of(&reading->rows, interval);

	for (; reading->n_settled < reading->n_samples; reading->n_settled++) {
		struct job_sample *sample = &piece->samples[reading->n_settled];
		double share = (double)length_of(piece, sample) / (double)interval->length_ns;

		sample->is_partial = energy.is_partial;
		sample->is_blurred = interval->catalogue->n_steps_slots;
		for (int i = 0; i < N_ENERGIES; i++)
			sample->joules[i] = share * energy.joules[i];
	}
	if (energy.is_partial || isnan(energy.joules[ENERGY_TOTAL]))
		note_trouble(piece, "some of the energy was lost");
	if (interval == &reading->held.interval)
		sample_clear(&reading->held);
}

/*
 * A sample has the power of the service's last step. This makes those from `first` on add up to
 * what is known of them together, if that is whole. Returns what is known.
 */
static struct energy reconcile(struct piece_reader *reading, const struct sample *sum, size_t first)
{
	struct job_sample *samples = reading->piece->samples, *end = samples + reading->n_settled;
	struct energy known = energy_of(&reading->rows, &sum->interval);
	double had_j[N_ENERGIES] = { 0 }, blurred_j = 0, blurred_s = 0;

	for (struct job_sample *it = samples + first; it < end; it++) {
		for (int i = 0; i < N_ENERGIES; i++)
			had_j[i] += it->joules[i];
		blurred_j += it->is_blurred * it->joules[ENERGY_PROCESSORS];
		blurred_s += it->is_blurred * to_seconds(length_of(reading->piece, it));
	}
	/* Phases that have their own totals keep them, if the others are long enough to differ. */
	bool takes_all = blurred_s < to_seconds(catalogue_step_ns(sum->interval.catalogue)) / 4;

	known.is_partial |= isnan(known.joules[ENERGY_TOTAL] + had_j[ENERGY_TOTAL]) ||
			    reading->held.interval.length_ns;
	for (struct job_sample *it = samples + first; it < end && !known.is_partial; it++) {
		double share =
			it->joules[ENERGY_PROCESSORS] *
			(takes_all ? 1 / had_j[ENERGY_PROCESSORS] : it->is_blurred / blurred_j);

		for (int i = 0; i < N_ENERGIES && isfinite(share); i++)
			it->joules[i] += share * (known.joules[i] - had_j[i]);
		it->is_blurred &= sum != &reading->stint || !reading->piece->has_marks;
	}
	return known;
}

static void reconcile_stint(struct piece_reader *reading, size_t next)
{
	if (reading->stint.interval.length_ns)
		reconcile(reading, &reading->stint, reading->n_before_stint);
	sample_clear(&reading->stint);
	reading->n_before_stint = next;
}

static void reconcile_all(struct piece_reader *reading)
{
	struct piece *piece = reading->piece;
	struct energy known = reconcile(reading, &reading->all, 0);

	reading->job->service_step_ns = catalogue_step_ns(reading->all.interval.catalogue);
	piece->samples->is_partial |= known.is_partial;
	for (size_t n = 0; n < reading->n_samples && isnan(known.joules[ENERGY_TOTAL]); n++)
		for (int i = 0; i < N_ENERGIES; i++)
			piece->samples[n].joules[i] *= i == ENERGY_GPUS ? 1 : NAN;
	if (known.is_partial)
		note_trouble(
			piece,
			steps_lack_end(&reading->all.interval)
				? STEPS_LACK_END
				: phrase("it has under %g s of the service's steps, or they have a "
					 "gap",
					 FEWEST_STEPS * to_seconds(reading->job->service_step_ns))
					  .text);
}

static bool is_owed(const struct interval *interval)
{
	return FIND(interval->readings, interval->catalogue->n_slots, it->state == READING_OWED);
}

/* The date may be stepped, so it is taken once, and the run's own clock goes on from there. */
static void add_sample(struct piece_reader *reading, const struct interval *interval)
{
	struct piece *piece = reading->piece;
	const struct interval *held = &reading->held.interval;
	size_t index = reading->n_samples;
	struct job_sample *sample = APPEND(piece->samples, reading->n_samples);

	if (!index)
		piece->start_ns =
			MIN(MAX(interval->end_epoch_ns - interval->length_ns, 0), INT64_MAX / 2);
	if (!index && interval->end_ns - interval->length_ns > NS_PER_MS &&
	    reading->reader.recording.run.command)
		note_trouble(piece, "the recording lacks its start");
	if (strcmp(reading->job->phases[reading->phase].name, interval->phase) != 0)
		reading->phase = find_phase(reading->job, interval->phase);
	*sample = (struct job_sample){ (index ? sample[-1].end_ns : piece->start_ns) +
					       interval->length_ns,
				       .phase = reading->phase };
	piece->has_marks |= reading->phase;
	struct interval filled = *interval;

	if (interval->catalogue->n_steps_slots) {
		if (strcmp(reading->stint.interval.phase, interval->phase) != 0)
			reconcile_stint(reading, index);
		filled.last_step_as = READING_WHOLE;
		sample_merge(&reading->all, interval);
		sample_merge(&reading->stint, interval);
	}
	if (filled.last_step_as || held->length_ns || is_owed(interval)) {
		sample_merge(&reading->held, &filled);
		interval = held;
	}
	if (interval != held || !is_owed(held))
		settle(reading, interval);
}

static void take_end(struct job *job, struct piece *piece, const struct pwr_reader *reader)
{
	for (EACH(note, reader->recording.notes.items, reader->recording.notes.count))
		if (job->notes.count < MAX_NOTICES &&
		    !FIND(job->notes.items, job->notes.count, strstr(*it, *note)))
			names_add_format(&job->notes, "At least on %s: %s.", piece->host.text,
					 *note);
	piece->status = reader->has_status ? reader->status : -1;
	if (reader->is_incomplete)
		text_add_item(&piece->trouble, "; ", "%s", reader->caveat);
	else if (piece->status > 0)
		text_add_item(&piece->trouble, "; ", "a rank ended with status %d", piece->status);
	else if (reader->header && !reader->has_end)
		text_add_item(&piece->trouble, "; ",
			      "the recording has no end, so it was killed, could not be "
			      "written or is still going");
}

/* A file that cannot be read to its end is a part, like that of a host that was killed. */
static void read_samples(struct piece_reader *reading, size_t most)
{
	struct pwr_reader *reader = &reading->reader;
	enum pwr_event event = PWR_WARNING;
	long length = reading->input.fd;
	char chunk[INPUT_CHUNK_BYTES];

	while (length >= 0 && reading->n_samples < most && event < PWR_REFUSAL) {
		event = pwr_reader_next(reader);
		if (event == PWR_NEED_INPUT && (length = input_await(&reading->input, chunk)) >= 0)
			pwr_reader_feed(reader, chunk, length);
		else if (event == PWR_HEADER)
			take_header(reading);
		else if (event == PWR_INTERVAL)
			add_sample(reading, reader->interval);
		else if (event == PWR_REFUSAL || (event == PWR_WARNING && !reader->input_has_ended))
			note_trouble(reading->piece, reader->why.cause);
	}
	if (length < 0)
		note_trouble(reading->piece, input_error_text(length));
}

/* The second time, it reads only as far as the first. Returns the number of samples. */
static size_t read_file(struct job *job, struct piece *piece, struct stat *status)
{
	struct piece_reader reading = { job, piece, { userfile_open_input(piece->path) } };

	job->is_secret |= fstat(reading.input.fd, status) == 0 && !(status->st_mode & S_IROTH);
	read_samples(&reading, piece->n_samples ? piece->n_samples : SIZE_MAX);
	if (reading.n_settled < reading.n_samples)
		settle(&reading, &reading.held.interval);
	reconcile_stint(&reading, 0);
	if (reading.all.interval.length_ns)
		reconcile_all(&reading);
	if (!piece->n_samples)
		take_end(job, piece, &reading.reader);
	sample_free(&reading.held);
	sample_free(&reading.all);
	sample_free(&reading.stint);
	rows_free(&reading.rows.rows);
	pwr_reader_free(&reading.reader);
	input_close(&reading.input);
	return reading.n_samples;
}

static void forget_samples(struct piece *piece)
{
	if (piece->is_kept)
		return;
	free(piece->samples);
	piece->samples = NULL;
}

/* A file without a host's name gives its own, and one without samples its date. */
struct piece *piece_read(struct job *job, const char *path)
{
	const char *name = basename(path), *extension = strcasestr(name, ".pwr");
	struct piece *piece = APPEND(job->pieces, job->n_pieces);
	struct stat status = { 0 };

	*piece =
		(struct piece){ path, phrase("%.*s", extension ? (int)(extension - name) : NAME_MAX,
					     name) };
	find_phase(job, "");
	piece->n_samples = read_file(job, piece, &status);
	if (!piece->n_samples) {
		piece->start_ns = piece->end_ns =
			MIN(MAX(status.st_mtime, 0), INT32_MAX * 2LL) * NS_PER_S;
		return piece;
	}
	piece->end_ns = piece->samples[piece->n_samples - 1].end_ns;
	double mean_s = to_seconds(piece->end_ns - piece->start_ns) / (double)piece->n_samples;

	if (!piece->period_ns)
		piece->period_ns = NS_PER_S * MAX(llround(mean_s + 0.4), 1);
	job->kept_bytes += piece->n_samples * sizeof(struct job_sample);
	piece->is_kept = job->kept_bytes <= MOST_KEPT_BYTES || !S_ISREG(status.st_mode);
	forget_samples(piece);
	return piece;
}

/* A host without marks goes through the phases of its run. Within a sample, power is steady. */
bool piece_walk(struct job *job, struct piece *piece, struct piece_part *part)
{
	int64_t from_ns = MAX(part->to_ns, piece->from_ns), start_ns = piece->start_ns;

	if (from_ns >= piece->end_ns || job->failure)
		return forget_samples(piece), false;
	if (!piece->samples && (read_file(job, piece, &(struct stat){ 0 }) != piece->n_samples ||
				piece->start_ns != start_ns ||
				piece->samples[piece->n_samples - 1].end_ns < piece->end_ns)) {
		job->failure = say_failure("%s was changed while it was read", piece->path);
		return false;
	}
	const struct job_sample *sample = part->sample ? part->sample : piece->samples;
	const struct job_sample *mark =
		part->mark || piece->has_marks ? part->mark : job->runs[piece->run].marks;

	while (sample->end_ns <= from_ns)
		sample++;
	while (mark && mark->end_ns <= from_ns)
		mark++;
	int64_t to_ns = MIN(MIN(sample->end_ns, piece->end_ns), mark ? mark->end_ns : INT64_MAX);
	double seconds = to_seconds(to_ns - from_ns);
	double share = (double)(to_ns - from_ns) / (double)length_of(piece, sample);

	*part = (struct piece_part){ { .host_s = seconds, seconds, sample->is_partial },
				     from_ns,
				     to_ns,
				     (mark ? mark : sample)->phase,
				     sample,
				     mark };
	for (int i = 0; i < N_ENERGIES; i++)
		part->amount.joules[i] = share * sample->joules[i];
	if (job->has_gpus && !piece->has_gpus && !cpuset_count(&piece->coverage.unread_gpus))
		part->amount.joules[ENERGY_GPUS] = 0;
	return true;
}
