/* Finds a job's recordings, checks that they make one whole, and adds them up. */
#include "app/say.h"
#include "job/job.h"
#include "job/launcher.h"
#include "sample/steps.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_SLOTS = 1 << 19, MAP_SLOTS = 360, MAX_NAMED = 8 };

/* A recorder may take its last sample just after the next one's first. */
#define SEAM_NS (100 * NS_PER_MS)
#define ODD_START_NS (60 * NS_PER_S)
#define REFRESH_NS (200 * NS_PER_MS)

#define FOR_EACH_PIECE(piece, of) for (EACH(piece, (of)->pieces, (of)->n_pieces))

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
	struct text line FREED_BY(text_free) = { 0 };

	if (!width || (activity && clock_monotonic_ns() < job->shown_ns + REFRESH_NS))
		return;
	if (activity)
		text_add_progress(&line, &(struct progress){ activity, n_done, job->paths.count },
				  width);
	else
		progress_erase(&line, width);
	job->shown_ns = clock_monotonic_ns();
	say_text(STDERR_FILENO, &line);
}

static json_int_t launch_number(const json_t *launch, const char *key)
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
	const struct piece *a = one, *b = other;
	int order = strverscmp(a->host.text, b->host.text);

	return order ? order : by_start(one, other);
}

/* Containers on one machine may have names of their own, and those on two may share one. */
static int refuse_doubles(struct job *job)
{
	json_auto_t *latest = json_object(); /* by machine: the index of the piece that ends last */

	FOR_EACH_PIECE(piece, job) {
		const char *machine = *piece->boot_id.text ? piece->boot_id.text : piece->host.text;
		const json_t *index = json_object_get(latest, machine);
		const struct piece *last = index ? &job->pieces[json_integer_value(index)] : NULL;
		const char *allocation = describe_string(piece->launch, "allocation");

		piece->from_ns = MAX(piece->start_ns, last ? last->end_ns : 0);
		if (piece->from_ns < piece->end_ns)
			json_object_set_new_nocheck(latest, machine,
						    json_integer(piece - job->pieces));
		if (!last || !piece->n_samples ||
		    (piece->from_ns - piece->start_ns <= SEAM_NS &&
		     piece->start_ns != last->start_ns))
			continue;
		if (piece->start_ns == last->start_ns || !*allocation ||
		    strcmp(allocation, describe_string(last->launch, "allocation")) != 0)
			return say_failure("%s is there twice: %s and %s are of one machine at "
					   "the same time, so name only one of them",
					   piece->host.text, last->path, piece->path);
		if (FIND(piece->cards.items, piece->cards.count, !names_have(&last->cards, *it)))
			text_add_item(&piece->trouble, "; ",
				      "steps ran at once with different GPUs, and only "
				      "the first one's are counted; record one step that has all "
				      "the cards");
	}
	return STATUS_OK;
}

static void piece_free(struct piece *piece)
{
	free(piece->samples);
	text_free(&piece->trouble);
	names_free(&piece->cards);
	json_decref(piece->launch);
}

/* A run that lies outside the span is not judged either. */
static int narrow(struct job *job)
{
	struct time_range range = { 0 };
	size_t n_kept = 0;

	if (playback_plan_span(&range, job->options) != STATUS_OK)
		return STATUS_USAGE;
	int64_t from_ns =
		range.from.ns + (range.from.is_date || !job->options->from ? 0 : job->origin_ns);
	int64_t to_ns = range.to.ns + (range.to.is_date || !job->options->to ? 0 : job->origin_ns);

	FOR_EACH_PIECE(piece, job) {
		if (piece->end_ns < from_ns + !!piece->n_samples || piece->start_ns >= to_ns) {
			piece_free(piece);
			continue;
		}
		if (piece->n_samples && (piece->start_ns < from_ns || piece->end_ns > to_ns))
			text_add_item(&piece->trouble, "; ", "only the chosen span is counted");
		piece->from_ns = MAX(piece->from_ns, from_ns);
		piece->end_ns = MIN(piece->end_ns, to_ns);
		job->pieces[n_kept++] = *piece;
	}
	job->n_pieces = n_kept;
	return n_kept ? STATUS_OK : say_failure("the job has nothing in that span");
}

/* Hydra gives a launch no name, so there a host that comes again begins the next. */
static bool is_of_run(const struct piece *piece, const struct job_run *run)
{
	static const char *const keys[] = { "allocation", "restarts", "step", "ranks" };
	json_int_t n_ranks = launch_number(run->launch, "ranks");

	if (!piece->launch || !run->launch)
		return piece->launch == run->launch;
	return !FIND_ROW(keys, !json_equal(json_object_get(piece->launch, *it),
					   json_object_get(run->launch, *it))) &&
	       (*describe_string(run->launch, "step") ||
		(!json_object_get(run->hosts, piece->host.text) &&
		 (!n_ranks || run->n_ranks_seen < n_ranks)));
}

static void join_run(struct job *job, struct piece *piece)
{
	const char *host = piece->host.text;
	size_t after = job->n_runs;

	while (after && !is_of_run(piece, &job->runs[after - 1]))
		after--;
	if (!after)
		PUSH(job->runs, job->n_runs, (struct job_run){ piece->launch, json_object() });
	piece->run = (after ? after : job->n_runs) - 1;
	struct job_run *run = &job->runs[piece->run];
	bool is_new = !json_object_get(run->hosts, host);

	if (piece->n_samples && !run->start_ns)
		run->start_ns = piece->start_ns;
	if (is_new || strcmp(describe_string(run->hosts, host), piece->boot_id.text) != 0)
		run->n_ranks_seen += launch_number(piece->launch, "local_ranks");
	if (is_new && piece->launch && piece->n_samples &&
	    piece->start_ns - run->start_ns > ODD_START_NS &&
	    !FIND(job->notes.items, job->notes.count, strstr(*it, "after the first host")))
		names_add_format(&job->notes,
				 "%s began %.0f s after the first host. If its clock is wrong, so "
				 "are the job's time and power, but not its energy.",
				 host, to_seconds(piece->start_ns - run->start_ns));
	json_object_set_new_nocheck(run->hosts, host, json_string(piece->boot_id.text));
	if (!piece->launch || !piece->has_marks || run->marks)
		return;
	for (struct piece_part part = { 0 }; piece_walk(job, piece, &part);) {
		struct job_sample *last = run->marks ? &run->marks[run->n_marks - 1] : NULL;

		if (last && last->phase == part.phase)
			continue;
		if (last)
			last->end_ns = part.from_ns;
		PUSH(run->marks, run->n_marks,
		     (struct job_sample){ INT64_MAX, .phase = part.phase });
	}
}

static void add_trouble(struct job *job, const struct names *hosts, const char *trouble)
{
	struct text list FREED_BY(text_free) = { 0 };

	for (size_t i = 0; i < MIN(hosts->count, MAX_NAMED); i++)
		text_add_item(&list, i + 1 < hosts->count ? ", " : " and ", "%s", hosts->items[i]);
	if (hosts->count > MAX_NAMED)
		text_add_format(&list, " and %zu more", hosts->count - MAX_NAMED);
	text_add_item(&job->caveat, " ", "%s",
		      names_add_format(&job->troubles, "%s: %s.",
				       hosts->count ? text_string(&list) : "One host or more",
				       trouble));
}

/* Only Slurm says what its hosts are called. */
static void find_missing(struct job *job, const struct job_run *run)
{
	json_int_t n_ranks = launch_number(run->launch, "ranks");
	struct names nodes FREED_BY(names_free) = { 0 }, missing FREED_BY(names_free) = { 0 };

	if (run->n_ranks_seen >= n_ranks)
		return;
	slurm_expand_hosts(&nodes, describe_string(run->launch, "nodes"));
	for (EACH(node, nodes.items, nodes.count))
		if (!json_object_get(run->hosts, *node))
			names_add(&job->missing, names_add(&missing, *node));
	add_trouble(
		job, &missing,
		phrase("missing, with %lld of the %lld ranks", n_ranks - run->n_ranks_seen, n_ranks)
			.text);
}

/* Hosts with the same trouble share a sentence. The pieces are sorted by name. */
static void list_troubles(struct job *job)
{
	FOR_EACH_PIECE(piece, job) {
		struct names hosts FREED_BY(names_free) = { 0 };

		if (!piece->trouble.length || piece->was_named)
			continue;
		FOR_EACH_PIECE(other, job) {
			if (strcmp(text_string(&piece->trouble), text_string(&other->trouble)) != 0)
				continue;
			other->was_named = true;
			if (!hosts.count ||
			    strcmp(hosts.items[hosts.count - 1], other->host.text) != 0)
				names_add(&hosts, other->host.text);
		}
		add_trouble(job, &hosts, text_string(&piece->trouble));
	}
}

/* Which cards a host was given does not matter, nor how its meter is read. */
static size_t kind_of(const struct coverage *covers)
{
	if (energy_is_from_wall(covers))
		return 0;
	return 1 + covers->parts + 8 * !!cpuset_count(&covers->meters) +
	       16 * !!cpuset_count(&covers->cpus) +
	       32 * MIN(cpuset_count(&covers->gpus), MAX_DEVICES);
}

/* A wall meter and a processor's counter make no total. What a host cannot read, the job lacks. */
static void find_unlike(struct job *job)
{
	size_t counts[32 * (MAX_DEVICES + 1) + 1] = { 0 }, most = 0;

	FOR_EACH_PIECE(piece, job) {
		if (piece->has_energy && piece->n_samples &&
		    ++counts[kind_of(&piece->coverage)] > most) {
			most++;
			job->coverage = piece->coverage;
		}
	}
	FOR_EACH_PIECE(piece, job) {
		size_t kind = kind_of(&piece->coverage), usual = kind_of(&job->coverage);
		bool is_measured = piece->has_energy && piece->n_samples;

		piece->is_left_out = !is_measured || !kind != !usual;
		job->has_gpus |= piece->has_gpus && !piece->is_left_out;
		if (is_measured && kind == usual) {
			job->coverage.unread_parts |= piece->coverage.unread_parts;
			cpuset_add_all(&job->coverage.unread_gpus, &piece->coverage.unread_gpus);
		} else if (is_measured) {
			text_add_item(&piece->trouble, "; ", "unlike the others%s: its total is ",
				      piece->is_left_out ? ", and left out" : "");
			text_add_coverage_words(&piece->trouble, &piece->coverage);
		}
	}
}

void amount_add(struct amount *sum, const struct amount *part, double share)
{
	bool is_lost = isnan(part->joules[ENERGY_TOTAL]);

	for (int i = 0; i < N_ENERGIES; i++)
		sum->joules[i] += i == ENERGY_TOTAL && is_lost ? 0 : share * part->joules[i];
	sum->host_s += share * part->host_s;
	sum->is_partial |= part->is_partial || is_lost;
}

static void subtotal_add(struct subtotal *sum, const struct piece_part *part)
{
	amount_add(&sum->amount, &part->amount, 1);
	if (sum->n_times && sum->times[sum->n_times - 1].to_ns == part->from_ns)
		sum->times[sum->n_times - 1].to_ns = part->to_ns;
	else
		PUSH(sum->times, sum->n_times, (struct time_span){ part->from_ns, part->to_ns });
}

static int by_time(const void *one, const void *other)
{
	const struct time_span *a = one, *b = other;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static void merge_times(struct subtotal *sum)
{
	struct time_span *last = sum->times;

	if (!last)
		return;
	qsort(sum->times, sum->n_times, sizeof(*last), by_time);
	for (EACH(time, sum->times, sum->n_times))
		if (time->from_ns > last->to_ns)
			*++last = *time;
		else
			last->to_ns = MAX(last->to_ns, time->to_ns);
	sum->n_times = last + 1 - sum->times;
	sum->amount.seconds = 0;
	for (EACH(time, sum->times, sum->n_times))
		sum->amount.seconds += to_seconds(time->to_ns - time->from_ns);
}

/* Shares a span of time out among the slots of that length that it lies in. */
#define FOR_EACH_SLOT(slot, share, from_ns, to_ns, step_ns)           \
	for (int64_t slot = (from_ns) / (step_ns);                    \
	     slot * (step_ns) < (to_ns) &&                            \
	     ((share) = (double)(MIN(to_ns, (slot + 1) * (step_ns)) - \
				 MAX(from_ns, slot * (step_ns))) /    \
			(double)((to_ns) - (from_ns)));               \
	     slot++)

static void lay_out_slots(struct job *job)
{
	int64_t step_ns = NS_PER_MS, asked_ns = job->options->shared.period_ns;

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
}

static void add_part(struct job *job, struct host *host, const struct piece *piece,
		     struct piece_part *part)
{
	struct amount *amount = &part->amount;
	int64_t from_ns = part->from_ns - job->start_ns, to_ns = part->to_ns - job->start_ns;
	double share,
		watts = amount->is_partial ? NAN : amount->joules[ENERGY_TOTAL] / amount->seconds;

	amount_add(&host->amount, amount, 1);
	if (to_ns - from_ns >= SHORTEST_PEAK_NS && !job->service_step_ns)
		host->peak_w = fmax(host->peak_w, watts);
	if (piece->is_left_out)
		return;
	FOR_EACH_SLOT(slot, share, from_ns, to_ns, job->step_ns)
		amount_add(&job->slots[slot], amount, share);
	if (job->map.n_slots && !isnan(watts))
		FOR_EACH_SLOT(slot, share, from_ns, to_ns, job->map.edges_ns[1])
			timeline_put(&job->map, slot, host - job->hosts, watts,
				     share * amount->seconds);
	subtotal_add(&job->sum, part);
	subtotal_add(&job->runs[piece->run].sum, part);
	for (int i = 0; i < N_ENERGIES && part->sample->is_blurred; i++)
		amount->joules[i] *= i == ENERGY_GPUS ? 1 : NAN;
	subtotal_add(&job->phases[part->phase].sum, part);
}

static void add_hosts(struct job *job)
{
	double share;

	for (EACH(host, job->hosts, job->n_hosts)) {
		job->n_hosts_in_sum += !!FIND(host->pieces, host->n_pieces, !it->is_left_out);
		FOR_EACH_PIECE(piece, host) {
			show_progress(job, "Adding up the hosts", piece - job->pieces);
			for (struct piece_part part = { 0 }; piece_walk(job, piece, &part);)
				add_part(job, host, piece, &part);
		}
		host->amount.seconds = host->amount.host_s;
		for (EACH(phase, job->phases, job->n_phases))
			merge_times(&phase->sum);
	}
	show_progress(job, NULL, 0);
	for (EACH(run, job->runs, job->n_runs))
		merge_times(&run->sum);
	merge_times(&job->sum);
	for (EACH(time, job->sum.times, job->sum.n_times))
		FOR_EACH_SLOT(slot, share, time->from_ns - job->start_ns,
			      time->to_ns - job->start_ns, job->step_ns)
			job->slots[slot].seconds += share * to_seconds(time->to_ns - time->from_ns);
}

/* The pieces are then sorted by their starts. */
static int read_all(struct job *job)
{
	const struct names *operands = &job->options->shared.operands;

	for (EACH(operand, operands->items, operands->count))
		if (list_files(&job->paths, *operand) != STATUS_OK)
			return STATUS_FAILURE;
	names_sort(&job->paths);
	job->origin_ns = INT64_MAX / 2;
	for (EACH(path, job->paths.items, job->paths.count)) {
		show_progress(job, "Reading the hosts", job->n_pieces);
		const struct piece *piece = piece_read(job, *path);

		if (piece->n_samples)
			job->origin_ns = MIN(job->origin_ns, piece->start_ns);
	}
	qsort(job->pieces, job->n_pieces, sizeof(struct piece), by_start);
	return STATUS_OK;
}

/* The pieces are then sorted by name. Two machines that share a name at one time are two hosts. */
static void judge(struct job *job)
{
	FOR_EACH_PIECE(piece, job) {
		if (piece->launch || piece->n_samples)
			join_run(job, piece);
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
	qsort(job->pieces, job->n_pieces, sizeof(struct piece), by_name);
	for (EACH(run, job->runs, job->n_runs))
		find_missing(job, run);
	list_troubles(job);
	FOR_EACH_PIECE(piece, job) {
		if (piece == job->pieces || strcmp(piece->host.text, piece[-1].host.text) != 0 ||
		    (piece->n_samples && piece->start_ns < piece[-1].end_ns &&
		     strcmp(piece->boot_id.text, piece[-1].boot_id.text) != 0))
			PUSH(job->hosts, job->n_hosts, (struct host){ piece, .peak_w = NAN });
		job->hosts[job->n_hosts - 1].n_pieces++;
	}
}

int job_add_up(struct job *job, bool wants_map)
{
	job->shown_ns = clock_monotonic_ns();
	int status = read_all(job);

	if (status != STATUS_OK || (status = refuse_doubles(job)) || (status = narrow(job)))
		return status;
	judge(job);
	lay_out_slots(job);
	if (wants_map && job->n_slots)
		timeline_init_even(&job->map, job->n_hosts, job->end_ns - job->start_ns,
				   howmany(job->n_slots, MAP_SLOTS) * job->step_ns);
	add_hosts(job);
	const struct amount *all = &job->sum.amount;

	if (!job->failure && (!all->host_s || (all->is_partial && !FIND_ROW(all->joules, *it > 0))))
		return say_failure("there is nothing to add up. %s", text_string(&job->caveat));
	return job->failure;
}

void job_free(struct job *job)
{
	FOR_EACH_PIECE(piece, job)
		piece_free(piece);
	for (EACH(run, job->runs, job->n_runs)) {
		json_decref(run->hosts);
		free(run->marks);
		free(run->sum.times);
	}
	for (EACH(phase, job->phases, job->n_phases)) {
		free(phase->name);
		free(phase->sum.times);
	}
	free(job->sum.times);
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
