/* Finds a job's recordings, checks that they make one whole, and adds them up. */
#include "app/say.h"
#include "base/units.h"
#include "job/job.h"
#include "job/launcher.h"
#include "os/clock.h"
#include "sample/steps.h"
#include "text/markup.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_SLOTS = 1 << 19, MAX_NAMED = 8 };

/* A recorder may take its last sample just after the next one's first. */
#define SEAM_NS (100 * NS_PER_MS)
#define ODD_START_NS (60 * NS_PER_S)
#define REFRESH_NS (200 * NS_PER_MS)

#define FOR_EACH_PIECE(piece, of)                                                                \
	for (struct piece *piece = (of)->pieces; piece && piece < (of)->pieces + (of)->n_pieces; \
	     piece++)

static int list_files(struct names *paths, const char *operand)
{
	DIR *folder = opendir(operand);
	size_t n_before = paths->count;

	if (!folder && errno != ENOTDIR)
		return say_failure("cannot read %s: %s", operand, strerror(errno));
	if (!folder)
		return names_add(paths, operand), STATUS_OK;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (fnmatch("*.pwr?(.zst)", entry->d_name,
			    FNM_EXTMATCH | FNM_CASEFOLD | FNM_PERIOD) == 0)
			names_add_format(paths, "%s%s%s", operand,
					 strchr(operand, '\0')[-1] == '/' ? "" : "/",
					 entry->d_name);
	closedir(folder);
	return paths->count > n_before ? STATUS_OK
				       : say_failure("%s holds no recording (*.pwr)", operand);
}

/* A job that is quickly done shows none. Without an activity, the line is erased. */
static void show_progress(struct job *job, const char *activity, size_t n_done)
{
	int width = job->options->shared.quiet ? 0 : terminal_of(STDERR_FILENO).columns;
	struct text line = { 0 };

	if (!width || (activity && clock_monotonic_ns() < job->shown_ns + REFRESH_NS))
		return;
	if (activity)
		text_add_progress(&line, &(struct progress){ activity, n_done, job->paths.count },
				  width);
	else
		progress_erase(&line, width);
	job->shown_ns = clock_monotonic_ns();
	say_text(STDERR_FILENO, &line);
	text_free(&line);
}

static const char *word_of(const json_t *launch, const char *key)
{
	const char *word = json_string_value(json_object_get(launch, key));

	return word ? word : "";
}

static json_int_t number_of(const json_t *launch, const char *key)
{
	return MIN(MAX(json_integer_value(json_object_get(launch, key)), 0), INT32_MAX);
}

static int by_start(const void *one, const void *other)
{
	const struct piece *a = one, *b = other;

	return a->start_ns != b->start_ns ? (a->start_ns > b->start_ns ? 1 : -1)
					  : strverscmp(a->path, b->path);
}

static int by_name(const void *one, const void *other)
{
	int order =
		strverscmp(((const struct piece *)one)->host, ((const struct piece *)other)->host);

	return order ? order : by_start(one, other);
}

/* Containers on one machine may have names of their own, and those on two may share one. */
static int refuse_doubles(struct job *job)
{
	json_t *latest = json_object(); /* by machine: the index of the piece that ends last */
	int status = STATUS_OK;

	FOR_EACH_PIECE(piece, job) {
		const char *machine = *piece->boot_id ? piece->boot_id : piece->host;
		const json_t *index = json_object_get(latest, machine);
		const struct piece *last = index ? &job->pieces[json_integer_value(index)] : NULL;
		const char *allocation = word_of(piece->launch, "allocation");

		piece->from_ns = MAX(piece->start_ns, last ? last->end_ns : 0);
		if (piece->from_ns < piece->end_ns)
			json_object_set_new_nocheck(latest, machine,
						    json_integer(piece - job->pieces));
		if (!last || piece->from_ns == piece->start_ns || !piece->n_samples ||
		    status != STATUS_OK)
			continue;
		bool is_step =
			*allocation && !strcmp(allocation, word_of(last->launch, "allocation"));

		if (piece->start_ns == last->start_ns ||
		    (!is_step && piece->from_ns - piece->start_ns > SEAM_NS))
			status = say_failure("%s is there twice: %s and %s are of one machine at "
					     "the same time, so name only one of them",
					     piece->host, last->path, piece->path);
	}
	json_decref(latest);
	return status;
}

static int parse_bound(int64_t *at_ns, const struct job *job, const char *text)
{
	struct bound bound;

	if (text && !bound_parse(&bound, text))
		return say_bad_usage(
			"--from or --to '%.64s': expected a time into the job, such as "
			"90 or 1.5h, or one in UTC, such as 2030-01-31T23:59:00Z",
			text);
	if (text)
		*at_ns = bound.ns + (bound.is_date ? 0 : job->origin_ns);
	return STATUS_OK;
}

static void piece_free(struct piece *piece)
{
	free(piece->host);
	free(piece->boot_id);
	free(piece->samples);
	free(piece->trouble);
	json_decref(piece->launch);
}

/* A run that lies outside the span is not judged either. */
static int narrow(struct job *job)
{
	const struct playback_options *options = job->options;
	int64_t from_ns = 0, to_ns = INT64_MAX;
	size_t n_kept = 0;

	if (parse_bound(&from_ns, job, options->from) || parse_bound(&to_ns, job, options->to))
		return STATUS_USAGE;
	FOR_EACH_PIECE(piece, job) {
		if (piece->end_ns < from_ns + !!piece->n_samples || piece->start_ns >= to_ns) {
			piece_free(piece);
			continue;
		}
		if (piece->n_samples && (piece->start_ns < from_ns || piece->end_ns > to_ns))
			piece_add_trouble(piece, "only the chosen span is counted");
		piece->from_ns = MAX(piece->from_ns, from_ns);
		piece->end_ns = MIN(piece->end_ns, to_ns);
		job->pieces[n_kept++] = *piece;
	}
	job->n_pieces = n_kept;
	job->from_ns = from_ns;
	return n_kept ? STATUS_OK : say_failure("the job has nothing in that span");
}

/* Hydra gives a launch no name, so there a host that comes again begins the next. */
static bool is_of_run(const struct piece *piece, const struct job_run *run)
{
	static const char *const keys[] = { "allocation", "restarts", "step", "ranks" };
	json_int_t n_ranks = number_of(run->launch, "ranks");

	if (!piece->launch || !run->launch)
		return piece->launch == run->launch;
	return !FIND_ROW(keys, !json_equal(json_object_get(piece->launch, *it),
					   json_object_get(run->launch, *it))) &&
	       (*word_of(run->launch, "step") || (!json_object_get(run->hosts, piece->host) &&
						  (!n_ranks || run->n_ranks_seen < n_ranks)));
}

static void join_run(struct job *job, struct piece *piece)
{
	size_t after = job->n_runs;

	while (after && !is_of_run(piece, &job->runs[after - 1]))
		after--;
	if (!after)
		PUSH(job->runs, job->n_runs, (struct job_run){ piece->launch, json_object() });
	piece->run = (after ? after : job->n_runs) - 1;
	struct job_run *run = &job->runs[piece->run];

	if (piece->n_samples) {
		run->start_ns = run->end_ns ? run->start_ns : MAX(piece->start_ns, job->from_ns);
		run->end_ns = MAX(run->end_ns, piece->end_ns);
		run->amount.seconds = to_seconds(run->end_ns - run->start_ns);
	}
	if (!json_object_get(run->hosts, piece->host) ||
	    strcmp(word_of(run->hosts, piece->host), piece->boot_id) != 0)
		run->n_ranks_seen += number_of(piece->launch, "local_ranks");
	if (!json_object_get(run->hosts, piece->host) && piece->launch && piece->n_samples &&
	    piece->start_ns - run->start_ns > ODD_START_NS && !job->notes.count)
		names_add_format(&job->notes,
				 "%s began %.0f s after the first host. If its clock is wrong, so "
				 "are the job's time and power, but not its energy.",
				 piece->host, to_seconds(piece->start_ns - run->start_ns));
	json_object_set_new_nocheck(run->hosts, piece->host, json_string(piece->boot_id));
}

static void add_hosts(struct text *out, char *const *names, size_t count)
{
	for (size_t i = 0; i < MIN(count, MAX_NAMED); i++)
		text_add_item(out, i + 1 < count ? ", " : " and ", "%s", names[i]);
	if (count > MAX_NAMED)
		text_add_format(out, " and %zu more", count - MAX_NAMED);
}

/* Only Slurm says what its hosts are called. */
static void find_missing(struct job *job, const struct job_run *run)
{
	json_int_t n_ranks = number_of(run->launch, "ranks");
	size_t n_before = job->missing.count;
	struct names nodes = { 0 };
	struct text words = { 0 };

	if (run->n_ranks_seen >= n_ranks)
		return;
	slurm_expand_hosts(&nodes, word_of(run->launch, "nodes"));
	for (size_t i = 0; i < nodes.count; i++)
		if (!json_object_get(run->hosts, nodes.items[i]))
			names_add(&job->missing, nodes.items[i]);
	if (job->missing.count > n_before)
		add_hosts(&words, job->missing.items + n_before, job->missing.count - n_before);
	names_add_format(&job->troubles, "%s: missing, with %lld of the %lld ranks.",
			 words.length ? text_string(&words) : "One host or more",
			 n_ranks - run->n_ranks_seen, n_ranks);
	text_free(&words);
	names_free(&nodes);
}

/* Which cards a host was given does not matter, nor how its meter is read. */
static size_t kind_of(const struct piece *piece)
{
	const struct coverage *covers = &piece->coverage;

	return energy_is_from_wall(covers)
		       ? 0
		       : 1 + covers->parts + 8 * !!cpuset_count(&covers->meters) +
				 16 * !!cpuset_count(&covers->cpus) +
				 32 * MIN(cpuset_count(&covers->gpus), MAX_DEVICES);
}

/* A wall meter and a processor's counter make no total. */
static void find_unlike(struct job *job)
{
	size_t *counts = ALLOC(size_t, 32 * (MAX_DEVICES + 1) + 1), most = 0, usual = 0;

	FOR_EACH_PIECE(piece, job) {
		if (piece->has_energy && piece->n_samples && ++counts[kind_of(piece)] > most) {
			most++;
			usual = kind_of(piece);
			job->coverage = piece->coverage;
		}
	}
	free(counts);
	FOR_EACH_PIECE(piece, job) {
		struct text words = { 0 };

		piece->is_left_out =
			!piece->has_energy || !piece->n_samples || !kind_of(piece) != !usual;
		job->has_gpus |= piece->has_gpus && !piece->is_left_out;
		if (!piece->has_energy || !piece->n_samples || kind_of(piece) == usual)
			continue;
		text_add_format(&words, "unlike the others%s: its total is ",
				piece->is_left_out ? ", and left out" : "");
		text_add_coverage_words(&words, &piece->coverage);
		piece_add_trouble(piece, text_string(&words));
		text_free(&words);
	}
}

/* Hosts with the same trouble share a sentence. */
static void list_troubles(struct job *job)
{
	json_t *hosts_by_trouble = json_object(), *hosts, *value;
	const char *trouble, *name;

	FOR_EACH_PIECE(piece, job) {
		if (!piece->trouble)
			continue;
		if (!json_object_get(hosts_by_trouble, piece->trouble))
			json_object_set_new_nocheck(hosts_by_trouble, piece->trouble,
						    json_object());
		json_object_set_nocheck(json_object_get(hosts_by_trouble, piece->trouble),
					piece->host, json_true());
	}
	json_object_foreach(hosts_by_trouble, trouble, hosts)
	{
		struct names names = { 0 };
		struct text words = { 0 };

		json_object_foreach(hosts, name, value) names_add(&names, name);
		add_hosts(&words, names.items, names.count);
		names_add_format(&job->troubles, "%s: %s.", text_string(&words), trouble);
		text_free(&words);
		names_free(&names);
	}
	json_decref(hosts_by_trouble);
}

void amount_add(struct amount *sum, const struct amount *part, double share)
{
	bool is_lost = isnan(part->joules[ENERGY_TOTAL]);

	for (int i = 0; i < N_ENERGIES; i++)
		sum->joules[i] += i == ENERGY_TOTAL && is_lost ? 0 : share * part->joules[i];
	sum->host_s += share * part->host_s;
	sum->is_partial |= part->is_partial || is_lost;
}

/* Shares an amount out among the slots of that length that it lies in. */
#define FOR_EACH_SLOT(slot, share, from_ns, to_ns, step_ns)           \
	for (int64_t slot = (from_ns) / (step_ns);                    \
	     slot * (step_ns) < (to_ns) &&                            \
	     ((share) = (double)(MIN(to_ns, (slot + 1) * (step_ns)) - \
				 MAX(from_ns, slot * (step_ns))) /    \
			(double)((to_ns) - (from_ns)));               \
	     slot++)

/* The job's time is that in which any host was measured. The pieces are sorted by their starts. */
static void lay_out_slots(struct job *job)
{
	int64_t step_ns = NS_PER_MS, asked_ns = job->options->shared.period_ns, until_ns = 0;
	double share;

	job->start_ns = INT64_MAX;
	FOR_EACH_PIECE(piece, job) {
		if (piece->is_left_out)
			continue;
		job->start_ns = MIN(job->start_ns, piece->from_ns);
		job->end_ns = MAX(job->end_ns, piece->end_ns);
		step_ns = MAX(step_ns, piece->period_ns);
	}
	job->step_ns =
		MAX(asked_ns ? asked_ns : step_ns, (job->end_ns - job->start_ns) / MAX_SLOTS);
	job->n_slots = howmany(MAX(job->end_ns - job->start_ns, 0), job->step_ns);
	job->slots = ALLOC(struct amount, job->n_slots + 1);
	FOR_EACH_PIECE(piece, job) {
		int64_t from_ns = MAX(piece->from_ns - job->start_ns, until_ns),
			to_ns = piece->end_ns - job->start_ns;

		if (piece->is_left_out || to_ns <= from_ns)
			continue;
		FOR_EACH_SLOT(slot, share, from_ns, to_ns, job->step_ns)
			job->slots[slot].seconds += share * to_seconds(to_ns - from_ns);
		job->amount.seconds += to_seconds(to_ns - from_ns);
		until_ns = to_ns;
	}
}

static void note_mark(void *context, const struct amount *amount, int64_t end_ns, int phase)
{
	struct job_run *run = context;

	(void)amount;
	if (!run->n_marks || run->marks[run->n_marks - 1].phase != phase) {
		if (run->n_marks)
			run->marks[run->n_marks - 1].end_ns = run->marked_ns;
		PUSH(run->marks, run->n_marks, (struct job_sample){ INT64_MAX, .phase = phase });
	}
	run->marked_ns = end_ns;
}

struct adding {
	struct job *job;
	struct host *host;
	const struct piece *piece;
	int64_t from_ns;
};

static void add_span(void *context, const struct amount *amount, int64_t end_ns, int phase)
{
	struct adding *adding = context;
	struct job *job = adding->job;
	struct timeline *map = &job->map;
	int64_t from_ns = adding->from_ns - job->start_ns, to_ns = end_ns - job->start_ns;
	double share,
		watts = amount->is_partial ? NAN : amount->joules[ENERGY_TOTAL] / amount->seconds;

	adding->from_ns = end_ns;
	amount_add(&adding->host->amount, amount, 1);
	if (to_ns - from_ns >= SHORTEST_PEAK_NS)
		adding->host->peak_w = fmax(adding->host->peak_w, watts);
	if (adding->piece->is_left_out)
		return;
	amount_add(&job->amount, amount, 1);
	amount_add(&job->runs[adding->piece->run].amount, amount, 1);
	struct amount of_phase = *amount;

	for (int i = 0; i < N_ENERGIES && amount->is_blurred; i++)
		of_phase.joules[i] = i == ENERGY_GPUS ? amount->joules[i] : NAN;
	amount_add(&job->phases[phase].amount, &of_phase, 1);

	FOR_EACH_SLOT(slot, share, from_ns, to_ns, job->step_ns)
		amount_add(&job->slots[slot], amount, share);
	if (map->n_slots && !isnan(watts))
		FOR_EACH_SLOT(slot, share, from_ns, to_ns, map->edges_ns[1])
			timeline_put(map, slot, adding->host - job->hosts, watts,
				     share * amount->seconds);
}

/* Two machines that share a name at one time are two hosts. */
static void group_hosts(struct job *job)
{
	FOR_EACH_PIECE(piece, job) {
		if (piece == job->pieces || strcmp(piece->host, piece[-1].host) != 0 ||
		    (piece->n_samples && piece->start_ns < piece[-1].end_ns &&
		     strcmp(piece->boot_id, piece[-1].boot_id) != 0))
			PUSH(job->hosts, job->n_hosts, (struct host){ piece, .peak_w = NAN });
		job->hosts[job->n_hosts - 1].n_pieces++;
	}
}

static int add_host(struct job *job, struct host *host)
{
	int status = STATUS_OK;

	job->n_hosts_in_sum += !!FIND(host->pieces, host->n_pieces, !it->is_left_out);
	FOR_EACH_PIECE(piece, host) {
		show_progress(job, "Adding up the hosts", piece - job->pieces);
		if (status == STATUS_OK)
			status = piece_walk(job, piece, add_span,
					    &(struct adding){ job, host, piece, piece->from_ns });
	}
	for (struct job_phase *phase = job->phases; phase < job->phases + job->n_phases; phase++) {
		phase->amount.seconds =
			fmax(phase->amount.seconds, phase->amount.host_s - phase->earlier_host_s);
		phase->earlier_host_s = phase->amount.host_s;
	}
	host->amount.seconds = host->amount.host_s;
	return status;
}

static int read_all(struct job *job)
{
	const struct names *operands = &job->options->shared.operands;
	int status = STATUS_OK;

	for (size_t i = 0; i < operands->count && status == STATUS_OK; i++)
		status = list_files(&job->paths, operands->items[i]);
	names_sort(&job->paths);
	job->origin_ns = INT64_MAX;
	for (size_t i = 0; i < job->paths.count && status == STATUS_OK; i++) {
		struct piece *piece = APPEND(job->pieces, job->n_pieces);

		show_progress(job, "Reading the hosts", i);
		piece->path = job->paths.items[i];
		status = piece_read(job, piece);
		job->origin_ns =
			MIN(job->origin_ns, piece->n_samples ? piece->start_ns : INT64_MAX / 2);
	}
	if (status == STATUS_OK)
		qsort(job->pieces, job->n_pieces, sizeof(struct piece), by_start);
	return status;
}

/* The pieces are then sorted by name. */
static int judge(struct job *job)
{
	int status = STATUS_OK;

	FOR_EACH_PIECE(piece, job) {
		if (piece->launch || piece->n_samples)
			join_run(job, piece);
		if (piece->launch && piece->has_marks && !job->runs[piece->run].marks &&
		    status == STATUS_OK)
			status = piece_walk(job, piece, note_mark, &job->runs[piece->run]);
		if (job->status <= 0 && piece->status)
			job->status = piece->status;
	}
	if (FIND(job->pieces, job->n_pieces,
		 it->launch && !it->has_marks && job->runs[it->run].marks))
		names_add(&job->notes,
			  "Hosts without marks follow the phases of the first that has "
			  "some, so the share of a sample that spans a mark is an estimate.");
	if (job->service_step_ns)
		names_add(&job->notes, steps_note(job->service_step_ns).text);
	find_unlike(job);
	lay_out_slots(job);
	qsort(job->pieces, job->n_pieces, sizeof(struct piece), by_name);
	for (size_t i = 0; i < job->n_runs; i++)
		find_missing(job, &job->runs[i]);
	list_troubles(job);
	for (size_t i = 0; i < job->troubles.count; i++)
		text_add_item(&job->caveat, " ", "%s", job->troubles.items[i]);
	group_hosts(job);
	if (status == STATUS_OK && !job->n_slots)
		return say_failure("there is nothing to add up. %s", text_string(&job->caveat));
	return status;
}

int job_add_up(struct job *job, bool wants_map)
{
	job->shown_ns = clock_monotonic_ns();
	int status = read_all(job);

	if (status != STATUS_OK || (status = refuse_doubles(job)) || (status = narrow(job)) ||
	    (status = judge(job)))
		return status;
	if (wants_map)
		timeline_init_even(&job->map, job->n_hosts, job->end_ns - job->start_ns,
				   howmany(job->n_slots, MAP_SLOTS) * job->step_ns);
	for (size_t i = 0; i < job->n_hosts && status == STATUS_OK; i++)
		status = add_host(job, &job->hosts[i]);
	show_progress(job, NULL, 0);
	return status;
}

void job_free(struct job *job)
{
	FOR_EACH_PIECE(piece, job)
		piece_free(piece);
	for (size_t i = 0; i < job->n_runs; i++) {
		json_decref(job->runs[i].hosts);
		free(job->runs[i].marks);
	}
	for (size_t i = 0; i < job->n_phases; i++)
		free(job->phases[i].name);
	free(job->pieces);
	free(job->hosts);
	free(job->runs);
	free(job->phases);
	free(job->slots);
	json_decref(job->command);
	json_decref(job->labels);
	names_free(&job->paths);
	names_free(&job->troubles);
	names_free(&job->missing);
	names_free(&job->notes);
	text_free(&job->caveat);
	timeline_free(&job->map);
}
