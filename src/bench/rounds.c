#include "bench/rounds.h"

#include "app/say.h"
#include "app/userfile.h"
#include "base/units.h"
#include "bench/schedule.h"
#include "os/clock.h"
#include "text/progress.h"

#include <unistd.h>

/* The slices' spread says how well idle power is known. */
enum { IDLE_SLICES = 10 };
#define IDLE_SLICE_NS (200 * NS_PER_MS)

#define REDRAW_NS (250 * NS_PER_MS)

struct rounds {
	struct trial *trial;
	struct run_sampler *run_sampler;
	const struct entry *entries;
	const struct bench_options *options;
	struct session *session;
	uint64_t seed;
	uint64_t n_done; /* runs, those that warm up too */
	int64_t start_ns, drawn_ns;
	bool shows_progress;
	int status;
};

/* Without progress to show, it empties the line. */
static void draw(struct rounds *rounds, const struct progress *progress)
{
	int width = terminal_of(STDERR_FILENO).columns;
	struct text out = { 0 };

	if (!rounds->shows_progress || !width)
		return;
	if (progress)
		text_add_progress(&out, progress, width);
	else
		progress_erase(&out, width);
	userfile_write(STDERR_FILENO, &out);
	text_free(&out);
	rounds->drawn_ns = progress ? clock_monotonic_ns() : 0;
}

/* Only between runs, and not often: a terminal that draws uses energy too. */
static void show_progress(struct rounds *rounds)
{
	const struct trial *trial = rounds->trial;
	uint64_t n_warmups = trial->n_warmups * trial->n_commands;
	uint64_t n_measured = trial->n_rounds * trial->n_commands;
	int64_t now_ns = clock_monotonic_ns();
	struct progress progress = { "Warming up", rounds->n_done, n_warmups };

	if (rounds->session->meter.notices.count)
		draw(rounds, NULL);
	session_speak(rounds->session);
	if (rounds->drawn_ns && now_ns - rounds->drawn_ns < REDRAW_NS)
		return;
	if (rounds->n_done >= n_warmups)
		progress = (struct progress){ "Measuring", trial->n_runs, n_measured };
	if (rounds->n_done && n_measured)
		progress.left_s = to_seconds(now_ns - rounds->start_ns) / (double)rounds->n_done *
				  (double)(n_warmups + n_measured - rounds->n_done);
	draw(rounds, &progress);
}

static bool has_baseline(const struct trial *trial)
{
	for (size_t i = 0; i < trial->n_figures; i++)
		if (trial->figures[i].power)
			return true;
	return false;
}

static void measure_idle(struct rounds *rounds)
{
	struct trial *trial = rounds->trial;
	double *watts = ALLOC(double, trial->n_figures *IDLE_SLICES);
	size_t n_slices = 0;

	draw(rounds, &(struct progress){ .activity = "Measuring idle power" });
	pause_for(rounds->session, IDLE_SLICE_NS + rounds->options->settle_ns);
	run_sampler_start(rounds->run_sampler);
	for (; n_slices < IDLE_SLICES && pause_for(rounds->session, IDLE_SLICE_NS); n_slices++) {
		struct conditions slice = run_sampler_stop(rounds->run_sampler);

		trial->idle.seconds += slice.seconds;
		trial->idle.other_cpu_s += slice.other_cpu_s;
		for (size_t i = 0; i < trial->n_figures; i++)
			watts[i * IDLE_SLICES + n_slices] =
				run_sampler_value(rounds->run_sampler, trial->figures[i].power);
	}
	for (size_t i = 0; i < trial->n_figures; i++)
		trial->figures[i].idle_w = spread_of(&watts[i * IDLE_SLICES], n_slices);
	free(watts);
}

/* Returns whether to go on. */
static bool accept_status(struct rounds *rounds, const struct job *job, int status, bool prepares)
{
	bool is_excused = !prepares && rounds->options->ignore_failure;

	if (rounds->session->loop.stop_signal)
		return false;
	if (!status || (status > 0 && is_excused))
		return true;
	draw(rounds, NULL);
	if (status < 0)
		rounds->status =
			say_failure("cannot run '%.200s': %s", job->argv[0], strerror(-status));
	else
		rounds->status = say_failure(
			"%s'%.200s' failed with exit status %d%s; run it alone to see why%s",
			prepares ? "--prepare " : "", job->line, status,
			status == 127 ? " (not found)" : "",
			prepares ? "" : ", or go on with --ignore-failure");
	return false;
}

static void record(struct rounds *rounds, struct trial_run run)
{
	struct trial *trial = rounds->trial;

	run.round = trial->commands[run.command].n_runs;
	run.values = ALLOC(double, trial->n_figures);
	for (size_t i = 0; i < trial->n_figures; i++)
		run.values[i] = run_sampler_value(rounds->run_sampler, trial->figures[i].column);
	trial_add_run(trial, run);
}

static bool run_once(struct rounds *rounds, size_t command, bool counts)
{
	const struct entry *entry = &rounds->entries[command];
	struct session *session = rounds->session;
	struct trial_run run = { .command = command };

	show_progress(rounds);
	if (entry->prepare.argv &&
	    !(pause_for(session, 0) &&
	      accept_status(rounds, &entry->prepare, job_run(session, &entry->prepare), true)))
		return false;
	if (!pause_for(session, rounds->options->settle_ns))
		return false;
	if (counts)
		run_sampler_start(rounds->run_sampler);
	run.status = job_run(session, &entry->command);
	if (counts)
		run.conditions = run_sampler_stop(rounds->run_sampler);
	if (!accept_status(rounds, &entry->command, run.status, false))
		return false;
	if (counts)
		record(rounds, run);
	rounds->n_done++;
	return true;
}

static bool run_round(struct rounds *rounds, bool counts)
{
	size_t count = rounds->trial->n_commands;
	size_t *order = ALLOC(size_t, count);
	bool goes_on = true;

	schedule_shuffle(order, count, &rounds->seed);
	for (size_t i = 0; i < count && goes_on; i++)
		goes_on = run_once(rounds, order[i], counts);
	free(order);
	return goes_on;
}

/* The number of rounds never depends on the differences seen, which would bias the verdicts. */
static void run_all(struct rounds *rounds)
{
	struct trial *trial = rounds->trial;
	bool goes_on = true;

	rounds->start_ns = clock_monotonic_ns();
	for (uint64_t i = 0; i < trial->n_warmups && goes_on; i++)
		goes_on = run_round(rounds, false);
	int64_t first_ns = clock_monotonic_ns();

	goes_on = goes_on && run_round(rounds, true);
	if (!trial->n_rounds)
		trial->n_rounds =
			schedule_default_rounds(clock_monotonic_ns() - first_ns, trial->n_commands);
	for (uint64_t i = 1; i < trial->n_rounds && goes_on; i++)
		goes_on = run_round(rounds, true);
}

int rounds_run(struct trial *trial, struct run_sampler *run_sampler, const struct entry *entries,
	       const struct bench_options *options)
{
	struct session *session = run_sampler->session;
	struct rounds rounds = { trial,
				 run_sampler,
				 entries,
				 options,
				 session,
				 trial->seed,
				 .shows_progress = !session->options->quiet };

	if (options->baseline && !has_baseline(trial))
		notices_add(&session->meter.notices,
			    "--baseline does nothing without energy figures");
	session_speak(session);
	meter_begin(&session->meter);
	if (has_baseline(trial))
		measure_idle(&rounds);
	run_all(&rounds);
	draw(&rounds, NULL);
	session_speak(session);
	return session->loop.stop_signal ? 128 + session->loop.stop_signal : rounds.status;
}
