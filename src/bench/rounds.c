#include "bench/rounds.h"

#include "app/say.h"
#include "app/userfile.h"
#include "base/parse.h"
#include "base/units.h"
#include "bench/child.h"
#include "bench/schedule.h"
#include "bench/work.h"
#include "os/clock.h"
#include "text/progress.h"

#include <math.h>
#include <sys/param.h>
#include <unistd.h>

/* The slices' spread says how well idle power is known. */
enum { IDLE_SLICES = 10 };
#define IDLE_SLICE_NS (200 * NS_PER_MS)

#define REDRAW_NS (250 * NS_PER_MS)

#define DEFAULT_MAX_TIME_NS (600 * NS_PER_S)

enum { QUOTED_LINES = 10, QUOTED_LINE_BYTES = 200 };

struct rounds {
	struct benchmark *benchmark;
	struct run_sampler *run_sampler;
	const struct bench_options *options;
	const regex_t *work;
	struct session *session;
	struct runner runner;
	const struct setting *set_up; /* the one whose cleanup is owed */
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
	const struct benchmark *benchmark = rounds->benchmark;
	uint64_t n_warmups = benchmark->n_warmups * benchmark->settings.count;
	uint64_t n_measured = benchmark->n_rounds * benchmark->settings.count;
	int64_t now_ns = clock_monotonic_ns();
	struct progress progress = { "Warming up", rounds->n_done, n_warmups };

	if (rounds->session->meter.notices.count)
		draw(rounds, NULL);
	session_speak(rounds->session);
	if (rounds->drawn_ns && now_ns - rounds->drawn_ns < REDRAW_NS)
		return;
	if (rounds->n_done >= n_warmups)
		progress = (struct progress){ "Measuring", benchmark->n_runs, n_measured };
	if (rounds->n_done && n_measured)
		progress.left_s = to_seconds(now_ns - rounds->start_ns) / (double)rounds->n_done *
				  (double)(n_warmups + n_measured - rounds->n_done);
	draw(rounds, &progress);
}

static bool has_baseline(const struct benchmark *benchmark)
{
	for (size_t i = 0; i < benchmark->n_measures; i++)
		if (benchmark->measures[i].origin == FROM_IDLE_POWER)
			return true;
	return false;
}

static void measure_idle(struct rounds *rounds)
{
	struct benchmark *benchmark = rounds->benchmark;
	struct measure *measures = benchmark->measures;
	double *watts = ALLOC(double, IDLE_SLICES * benchmark->n_measures);
	size_t n_slices = 0;

	draw(rounds, &(struct progress){ .activity = "Measuring idle power" });
	runner_pause(&rounds->runner, IDLE_SLICE_NS + rounds->options->settle_ns);
	run_sampler_start(rounds->run_sampler);
	for (; n_slices < IDLE_SLICES && runner_pause(&rounds->runner, IDLE_SLICE_NS); n_slices++) {
		struct conditions slice = run_sampler_stop(rounds->run_sampler);

		benchmark->idle.seconds += slice.seconds;
		benchmark->idle.other_cpu_s += slice.other_cpu_s;
		for (size_t i = 0; i < benchmark->n_measures; i++)
			watts[i * IDLE_SLICES + n_slices] =
				run_sampler_value(rounds->run_sampler, measures[i].column);
	}
	for (size_t i = 0; i < benchmark->n_measures; i++) {
		if (measures[i].origin != FROM_IDLE_POWER)
			continue;
		measures[i].idle_w = spread_of(&watts[i * IDLE_SLICES], n_slices);
		benchmark->trial.figures[i].idle_error_w =
			sqrt(estimate_of(&measures[i].idle_w, 0).variance);
	}
	free(watts);
}

static bool goes_on(const struct rounds *rounds)
{
	return rounds->status == STATUS_OK && !rounds->session->loop.stop_signal;
}

/* As in `pwrstat bench -- sleep 1`, where elsewhere "--" starts one command. */
static bool may_lack_quotes(const struct options *options)
{
	bool has_dashes = false;

	for (char *const *word = options->argv; *word; word++)
		has_dashes |= strcmp(*word, "--") == 0;
	return has_dashes && options->operands.count > 1 &&
	       !strchr(options->operands.items[0], ' ');
}

/* The option is that of a hook, or NULL. */
static void say_failed(struct rounds *rounds, const char *option, const struct job *job, int status)
{
	const char *advice = runner_shows_output(&rounds->runner) ? "see its output above"
								  : "see why with --show-output";
	const char *more = option ? "" : ", or go on with --ignore-failure";

	if (!option && may_lack_quotes(rounds->session->options))
		more = "; note that each word after -- is a command of its own, unless it is in "
		       "quotes";
	draw(rounds, NULL);
	if (status < 0)
		rounds->status =
			say_failure("cannot run '%.200s': %s", job->argv[0], strerror(-status));
	else
		rounds->status =
			say_failure("%s%s'%.200s' failed with exit status %d%s; %s%s",
				    option ? option : "", option ? " " : "", job->line, status,
				    status == 127 ? " (not found)" : "", advice, more);
}

/* A hook that the first signal ends has not failed; one that runs after that signal can. */
static void run_hook(struct rounds *rounds, const struct setting *setting, enum hook hook)
{
	const struct job *job = &setting->hooks[hook];
	bool was_stopped = job->argv && !runner_pause(&rounds->runner, 0);

	if (!job->argv || (hook < CONCLUDE && !goes_on(rounds)))
		return;
	int status = runner_run(&rounds->runner, job);

	if (status && (was_stopped || !rounds->session->loop.stop_signal))
		say_failed(rounds, hook_options[hook], job, status);
}

/* Cleans up after the last setting and sets the next one up, which may be NULL. */
static void change_turn(struct rounds *rounds, const struct setting *next)
{
	if (rounds->set_up == next)
		return;
	if (rounds->set_up)
		run_hook(rounds, rounds->set_up, CLEANUP);
	rounds->set_up = next && runner_pause(&rounds->runner, 0) && goes_on(rounds) ? next : NULL;
	if (rounds->set_up)
		run_hook(rounds, next, SETUP);
}

static void quote_end(const char *output)
{
	struct names lines = { 0 };
	char clean[QUOTED_LINE_BYTES];

	names_split(&lines, output, "\r\n");
	for (size_t i = lines.count - MIN(lines.count, QUOTED_LINES); i < lines.count; i++) {
		size_t length = strlen(lines.items[i]);
		size_t skipped = length - MIN(length, sizeof(clean) - 1);

		parse_one_line(clean, sizeof(clean), lines.items[i] + skipped, length - skipped);
		say("| %s%s", skipped ? "..." : "", clean);
	}
	names_free(&lines);
}

/* A run whose failure is ignored may lack the number. */
static double find_work(struct rounds *rounds, const struct job *job, int status)
{
	const char *output = text_string(&rounds->runner.output);
	const struct bench_options *options = rounds->options;
	struct reason why;
	double number;

	if (!work_find(rounds->work, output, &number, &why))
		return number;
	if (status)
		return NAN;
	draw(rounds, NULL);
	rounds->status = say_failure("%s '%.64s' %s; the output of '%.200s' %s",
				     options->work ? "--work" : "--rate",
				     options->work ? options->work : options->rate, why.cause,
				     job->line, *output ? "ends:" : "is empty");
	quote_end(output);
	return NAN;
}

static void record(struct rounds *rounds, struct bench_run run, double found)
{
	struct benchmark *benchmark = rounds->benchmark;
	double *values = ALLOC(double, benchmark->n_measures);

	for (size_t i = 0; i < benchmark->n_measures; i++)
		values[i] = run_sampler_value(rounds->run_sampler, benchmark->measures[i].column);
	benchmark->n_overlong += rounds->session->loop.missed_child_end;
	benchmark_add_run(benchmark, run, values, found);
	free(values);
}

static void run_command(struct rounds *rounds, size_t setting, bool counts)
{
	const struct job *job = &rounds->benchmark->settings.items[setting].command;
	struct bench_run run = { setting };

	rounds->status = runner_open_streams(&rounds->runner);
	if (goes_on(rounds) && runner_pause(&rounds->runner, rounds->options->settle_ns)) {
		if (counts)
			run_sampler_start(rounds->run_sampler);
		run.status = runner_run(&rounds->runner, job);
		if (counts)
			run.conditions = run_sampler_stop(rounds->run_sampler);
	}
	runner_close_streams(&rounds->runner);
	if (goes_on(rounds) && (run.status < 0 || (run.status && !rounds->options->ignore_failure)))
		say_failed(rounds, NULL, job, run.status);
	double found = goes_on(rounds) && rounds->work ? find_work(rounds, job, run.status) : NAN;

	if (goes_on(rounds) && counts)
		record(rounds, run, found);
	rounds->n_done++;
}

static void take_turn(struct rounds *rounds, size_t index, bool counts)
{
	const struct setting *setting = &rounds->benchmark->settings.items[index];

	show_progress(rounds);
	change_turn(rounds, setting);
	if (!goes_on(rounds))
		return;
	run_hook(rounds, setting, PREPARE);
	if (goes_on(rounds))
		run_command(rounds, index, counts);
	run_hook(rounds, setting, CONCLUDE);
}

static void run_round(struct rounds *rounds, bool counts)
{
	size_t count = rounds->benchmark->settings.count;
	size_t *order = ALLOC(size_t, count);

	schedule_shuffle(order, count, &rounds->seed);
	for (size_t i = 0; i < count && goes_on(rounds); i++)
		take_turn(rounds, order[i], counts);
	free(order);
}

static uint64_t within_limits(const struct rounds *rounds, uint64_t n_rounds)
{
	const struct bench_options *options = rounds->options;

	if (options->min_runs != NOT_GIVEN)
		n_rounds = MAX(n_rounds, options->min_runs);
	return MIN(n_rounds, MIN(options->max_runs, MAX_RUNS / rounds->benchmark->settings.count));
}

/* The number of rounds never depends on the differences seen, which would bias the verdicts. */
static void plan_after(struct rounds *rounds, uint64_t n_done, int64_t round_ns)
{
	struct benchmark *benchmark = rounds->benchmark;
	const struct bench_options *options = rounds->options;

	if (!benchmark->n_rounds) {
		uint64_t least =
			options->min_runs == NOT_GIVEN ? LEAST_DEFAULT_ROUNDS : options->min_runs;

		benchmark->n_rounds = within_limits(
			rounds, options->precision
					? LEAST_DEFAULT_ROUNDS
					: schedule_default_rounds(
						  round_ns, benchmark->settings.count, least));
	}
	if (options->precision && n_done == benchmark->n_rounds && goes_on(rounds)) {
		trial_conclude(&benchmark->trial, 1);
		benchmark->n_rounds = within_limits(
			rounds, schedule_rounds_for(&benchmark->trial, options->precision, n_done));
	}
}

static bool is_out_of_time(const struct rounds *rounds)
{
	const struct bench_options *options = rounds->options;
	int64_t limit_ns = options->max_time_ns ? options->max_time_ns : DEFAULT_MAX_TIME_NS;

	return (options->max_time_ns || options->precision) &&
	       clock_monotonic_ns() - rounds->start_ns >= limit_ns;
}

static void run_all(struct rounds *rounds)
{
	struct benchmark *benchmark = rounds->benchmark;
	uint64_t n_done = 0;

	rounds->start_ns = clock_monotonic_ns();
	for (uint64_t i = 0; i < benchmark->n_warmups && goes_on(rounds); i++)
		run_round(rounds, false);
	do {
		int64_t round_start_ns = clock_monotonic_ns();

		run_round(rounds, true);
		plan_after(rounds, ++n_done, clock_monotonic_ns() - round_start_ns);
	} while (goes_on(rounds) && n_done < benchmark->n_rounds && !is_out_of_time(rounds));
	if (goes_on(rounds) && rounds->options->runs == NOT_GIVEN)
		benchmark->n_rounds = n_done;
	change_turn(rounds, NULL);
}

int rounds_run(struct benchmark *benchmark, struct run_sampler *run_sampler, const regex_t *work,
	       int shown_fd)
{
	struct session *session = run_sampler->session;
	struct rounds rounds = { benchmark, run_sampler, benchmark->options,
				 work,      session,     .seed = benchmark->seed };

	runner_open(&rounds.runner, session, benchmark->options, shown_fd);
	rounds.shows_progress = !session->options->quiet && !runner_shows_output(&rounds.runner);
	if (benchmark->options->baseline && !has_baseline(benchmark))
		notices_add(&session->meter.notices,
			    "--baseline does nothing without energy figures");
	session_speak(session);
	meter_begin(&session->meter);
	if (has_baseline(benchmark))
		measure_idle(&rounds);
	run_all(&rounds);
	draw(&rounds, NULL);
	session_speak(session);
	runner_close(&rounds.runner);
	return session->loop.stop_signal ? 128 + session->loop.stop_signal : rounds.status;
}
