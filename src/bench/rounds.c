/* Runs a benchmark's commands in rounds: each once, and in a new order each time. */
#include "app/say.h"
#include "bench/benchmark.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* The slices' spread says how well idle power is known. */
enum { IDLE_SLICES = 10 };
#define IDLE_SLICE_NS (200 * NS_PER_MS)

/* For a process that outlives its run, and may just have been told to end. */
#define TIME_TO_END_NS (100 * NS_PER_MS)

#define REDRAW_NS (250 * NS_PER_MS)
#define DEFAULT_MAX_TIME_NS (600 * NS_PER_S)
#define TIME_FOR_EACH_NS (3 * NS_PER_S)

enum { QUOTED_LINES = 10, QUOTED_LINE_BYTES = 199 };
enum { CHUNK_BYTES = 64 << 10, KEPT_BYTES = 1 << 20 };

struct rounds {
	struct benchmark *benchmark;
	const struct bench_options *options;
	struct session *session;
	const struct variant *set_up; /* the one whose cleanup is owed */
	uint64_t seed;
	uint64_t n_done; /* runs, those that warm up too */
	int64_t start_ns, drawn_ns;
	int status;

	int shown_fd;       /* where a command's output goes if it is shown */
	struct text output; /* the end of the last command's, if it went through the pipe */
	struct watch pipe;
	int copy_fd; /* where that output goes too, or -1 */
};

/* SplitMix64, which unlike the C library's generators is the same everywhere. */
static uint64_t next_random(uint64_t *seed)
{
	uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

void schedule_shuffle(size_t *order, size_t count, uint64_t *seed)
{
	for (size_t i = 0; i < count; i++) {
		size_t place = next_random(seed) % (i + 1);

		order[i] = i;
		order[i] = order[place];
		order[place] = i;
	}
}

uint64_t schedule_default_rounds(int64_t round_ns, size_t n_commands, uint64_t least)
{
	int64_t rounds = TIME_FOR_EACH_NS * (int64_t)n_commands / MAX(round_ns, 1);

	return MAX((uint64_t)MIN(rounds, MOST_DEFAULT_ROUNDS), least);
}

double schedule_precision(const struct trial *trial)
{
	double widest = 0;

	for (size_t candidate = trial->n_candidates > 1; candidate < trial->n_candidates;
	     candidate++) {
		for (size_t figure = 0; figure < trial->n_figures; figure++) {
			const struct result *own = trial_result(trial, candidate, figure);
			const struct comparison *seen = &own->comparison;
			double share =
				candidate ? (seen->high - seen->low) / 2 / seen->ratio
					  : estimate_margin(own->estimate, RISK) / own->spread.mean;

			/* Without a mean and a ratio above 0, more runs would narrow nothing. */
			if (trial_is_main(trial, figure) && own->spread.mean > 0 &&
			    (!candidate || seen->ratio > 0))
				widest = fmax(widest, isnan(share) ? INFINITY : share);
		}
	}
	return widest;
}

/*
 * Looking after every round would stop whenever the spread happened to be low, and so make too
 * many differences significant. As in Stein's two-stage test, the spread so far sets the number of
 * rounds, with some to spare, and they are all run before the next look.
 */
uint64_t schedule_rounds_for(const struct trial *trial, double precision, uint64_t n_rounds)
{
	double excess = schedule_precision(trial) / precision;

	return excess <= 1 ? n_rounds
			   : (uint64_t)ceil((double)n_rounds * fmin(1.2 * excess * excess, 3));
}

static bool is_word(const char *value, const char *word)
{
	return value && strcmp(value, word) == 0;
}

static bool shows_output(const struct rounds *rounds)
{
	return is_word(rounds->options->output, "inherit");
}

static bool goes_on(const struct rounds *rounds)
{
	return rounds->status == STATUS_OK && !rounds->session->loop.stop_signal;
}

static enum event read_output(void *context)
{
	struct rounds *rounds = context;
	struct text *output = &rounds->output;
	char *bytes = text_room(output, CHUNK_BYTES);
	long length = userfile_read(rounds->pipe.fd, bytes, CHUNK_BYTES);

	if (length <= 0 && length != -EAGAIN)
		file_close(&rounds->pipe.fd);
	if (length <= 0)
		return EVENT_NONE;
	if (rounds->copy_fd >= 0)
		userfile_write(rounds->copy_fd, &(struct text){ bytes, length });
	output->length += length;
	/* Only whole lines are kept, since the end of a number is another number. */
	if (output->length > 2 * (size_t)KEPT_BYTES) {
		char *end = bytes + length, *kept = memchr(end - KEPT_BYTES, '\n', KEPT_BYTES);

		output->length = kept ? end - kept : 0;
		memmove(output->bytes, kept ? kept : end, output->length);
	}
	return EVENT_NONE;
}

/* As a shell's < or > would. It is -1 for none, and after a failure. */
static int open_stream(struct rounds *rounds, const char *path, bool is_input)
{
	const struct user *user = session_user(rounds->session);

	if (!path || is_word(path, "null") || rounds->status)
		return -1;
	int fd = AS_USER(user, is_input ? userfile_open_input(path)
					: userfile_open(path, O_WRONLY | O_TRUNC | O_APPEND,
							DEFFILEMODE, &(bool){ 0 }));

	if (fd < 0)
		rounds->status = say_failure("cannot open '%s': %s", path, strerror(-fd));
	return MAX(fd, -1);
}

/* Returns the status as a shell gives it, or the -errno for which it could not be run. */
static int invoke(struct rounds *rounds, const struct invocation *call, const int streams[3])
{
	struct launch launch = session_launch(rounds->session, call->argv.items);
	struct loop *loop = &rounds->session->loop;

	launch.streams = streams;
	loop->missed_child_end = false;
	int error = loop_start_child(loop, &launch);

	while (loop->child)
		loop_wait(loop, NO_DEADLINE);
	return error ? error : loop->child_status;
}

/* Heeds the signals that are waiting, even for a pause of 0. Returns whether to go on. */
static bool pause_for(struct rounds *rounds, int64_t pause_ns)
{
	struct loop *loop = &rounds->session->loop;
	int64_t deadline_ns = clock_monotonic_ns() + pause_ns;

	while (!loop->stop_signal)
		if (loop_wait(loop, deadline_ns) == EVENT_DEADLINE)
			return true;
	return false;
}

/* Without progress to show, it empties the line. */
static void draw(struct rounds *rounds, const struct progress *progress)
{
	int width = terminal_of(STDERR_FILENO).columns;
	struct text out FREED_BY(text_free) = { 0 };

	if (!width || rounds->session->options->quiet || shows_output(rounds))
		return;
	if (progress)
		text_add_progress(&out, progress, width);
	else
		progress_erase(&out, width);
	say_text(STDERR_FILENO, &out);
	rounds->drawn_ns = progress ? clock_monotonic_ns() : 0;
}

/* Only between runs, and not often: a terminal that draws uses energy too. */
static void show_progress(struct rounds *rounds)
{
	const struct benchmark *benchmark = rounds->benchmark;
	uint64_t n_warmups = benchmark->options->warmup * benchmark->variants.count;
	uint64_t n_measured = benchmark->n_rounds * benchmark->variants.count;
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

static void measure_idle(struct rounds *rounds)
{
	struct benchmark *benchmark = rounds->benchmark;
	struct measure *measures = benchmark->measures;
	double *watts FREED = ALLOC(double, IDLE_SLICES * benchmark->n_measures);
	size_t n_slices = 0;

	draw(rounds, &(struct progress){ .activity = "Measuring idle power" });
	pause_for(rounds, IDLE_SLICE_NS + rounds->options->settle_ns);
	for (; n_slices < IDLE_SLICES && pause_for(rounds, 0); n_slices++) {
		benchmark_start_span(rounds->benchmark);
		pause_for(rounds, IDLE_SLICE_NS);
		struct conditions slice = benchmark_end_span(rounds->benchmark);

		benchmark->idle.seconds += slice.seconds;
		benchmark->idle.other_cpu_s += slice.other_cpu_s;
		for (size_t i = 0; i < benchmark->n_measures; i++)
			watts[i * IDLE_SLICES + n_slices] = benchmark_value(benchmark, i);
	}
	for (size_t i = 0; i < benchmark->n_measures; i++) {
		if (measures[i].origin != FROM_IDLE_POWER)
			continue;
		measures[i].idle_w = spread_of(&watts[i * IDLE_SLICES], n_slices);
		benchmark->trial.figures[i].idle_error_w =
			sqrt(estimate_of(&measures[i].idle_w, 0).variance);
	}
}

/* The option is that of a hook, or NULL. */
static void say_failed(struct rounds *rounds, const char *option, const struct invocation *call,
		       int status)
{
	const char *advice =
		shows_output(rounds) ? "see its output above" : "see why with --show-output";
	const struct options *options = rounds->session->options;
	const char *more = option ? "" : ", or go on with --ignore-failure";

	/* As in `pwrstat bench -- sleep 1`, where elsewhere "--" starts one command. */
	for (char *const *word = options->argv; *word && !option; word++)
		if (!strcmp(*word, "--") && options->operands.count > 1 &&
		    !strchr(*options->operands.items, ' '))
			more = "; note that each word after -- is a command of its own, unless it "
			       "is in quotes";
	draw(rounds, NULL);
	if (status < 0)
		rounds->status = say_failure("cannot run '%.200s': %s", call->argv.items[0],
					     strerror(-status));
	else
		rounds->status =
			say_failure("%s%s'%.200s' failed with exit status %d%s; %s%s",
				    option ? option : "", option ? " " : "", call->line, status,
				    status == 127 ? " (not found)" : "", advice, more);
}

/* A hook that the first signal ends has not failed; one that runs after that signal can. */
static void run_hook(struct rounds *rounds, const struct variant *variant, enum hook hook)
{
	const struct invocation *call = &variant->hooks[hook];
	bool was_stopped = call->argv.count && !pause_for(rounds, 0), shows = shows_output(rounds);

	if (!call->argv.count || (hook < CONCLUDE && !goes_on(rounds)))
		return;
	int status =
		invoke(rounds, call,
		       (int[]){ -1, shows ? rounds->shown_fd : -1, shows ? STDERR_FILENO : -1 });

	if (status && (was_stopped || !rounds->session->loop.stop_signal))
		say_failed(rounds, hook_options[hook], call, status);
}

/* Cleans up after the last variant and sets the next one up, which may be NULL. */
static void change_turn(struct rounds *rounds, const struct variant *next)
{
	if (rounds->set_up == next)
		return;
	if (rounds->set_up)
		run_hook(rounds, rounds->set_up, CLEANUP);
	rounds->set_up = next && pause_for(rounds, 0) && goes_on(rounds) ? next : NULL;
	if (rounds->set_up)
		run_hook(rounds, next, SETUP);
}

/* A run whose failure is ignored may lack the number. */
static double find_work(struct rounds *rounds, const struct invocation *call, int status)
{
	const char *output = text_string(&rounds->output);
	const struct bench_options *options = rounds->options;
	struct names lines FREED_BY(names_free) = { 0 };
	struct reason why;
	double number;

	if (!work_find(&rounds->benchmark->work, output, &number, &why))
		return number;
	if (run_has_failed(&options->trial, status))
		return NAN;
	draw(rounds, NULL);
	rounds->status =
		say_failure("%s '%.64s' %s; the output of '%.200s' %s",
			    options->work ? "--work" : "--rate", rounds->benchmark->work.text,
			    why.cause, call->line, *output ? "ends:" : "is empty");
	names_split(&lines, output, "\r\n");
	for (size_t i = lines.count - MIN(lines.count, QUOTED_LINES); i < lines.count; i++) {
		size_t skipped = MAX(strlen(lines.items[i]), QUOTED_LINE_BYTES) - QUOTED_LINE_BYTES;

		say("| %s%s", skipped ? "..." : "", lines.items[i] + skipped);
	}
	return NAN;
}

/* The streams are opened and closed outside the run's time. */
static void measure(struct rounds *rounds, const struct invocation *call, struct bench_run *run,
		    bool counts)
{
	const char *place = rounds->options->output;
	bool shows = shows_output(rounds), is_piped = is_word(place, "pipe");
	bool is_searched = rounds->benchmark->work.text;
	int input FREED_BY(file_close) = open_stream(rounds, rounds->options->input, true);
	int file FREED_BY(file_close) =
		open_stream(rounds, shows || is_piped ? NULL : place, false);
	int ends[2] = { -1, -1 }, error = is_piped || is_searched ? userfile_pipe(ends) : 0;

	text_clear(&rounds->output);
	rounds->pipe.fd = ends[0];
	rounds->copy_fd = shows ? rounds->shown_fd : file;
	const int streams[] = { input, ends[1] >= 0 ? ends[1] : rounds->copy_fd,
				is_searched ? ends[1]
				: shows     ? STDERR_FILENO
					    : -1 };

	if (error)
		rounds->status = say_failure("cannot make a pipe: %s", strerror(-error));
	if (goes_on(rounds) && pause_for(rounds, rounds->options->settle_ns)) {
		if (counts)
			benchmark_start_span(rounds->benchmark);
		run->status = invoke(rounds, call, streams);
		if (counts)
			run->conditions = benchmark_end_span(rounds->benchmark);
	}
	/* A process that the command left behind may go on writing, so the reading is bounded. */
	for (int left = KEPT_BYTES / CHUNK_BYTES; left && rounds->pipe.fd >= 0; left--)
		read_output(rounds);
	file_close(&rounds->pipe.fd);
	file_close(&ends[1]);
	for (EACH(byte, rounds->output.bytes, rounds->output.length))
		*byte = (char)(*byte ? *byte : ' ');
}

static void run_command(struct rounds *rounds, size_t variant, bool counts)
{
	const struct invocation *call = &rounds->benchmark->variants.items[variant].command;
	struct bench_run run = { variant };

	measure(rounds, call, &run, counts);
	if (goes_on(rounds) && run_has_failed(&rounds->options->trial, run.status) &&
	    (run.status < 0 || !rounds->options->ignore_failure))
		say_failed(rounds, NULL, call, run.status);
	double found = goes_on(rounds) && rounds->benchmark->work.text
			       ? find_work(rounds, call, run.status)
			       : NAN;

	if (goes_on(rounds) && counts)
		benchmark_add_run(rounds->benchmark, run, found);
	rounds->n_done++;
}

static void run_round(struct rounds *rounds, bool counts)
{
	const struct variants *variants = &rounds->benchmark->variants;
	const pid_t *survivor = &rounds->session->loop.descendants.survivor;
	size_t order[MAX_VARIANTS];

	schedule_shuffle(order, variants->count, &rounds->seed);
	for (size_t i = 0; i < variants->count && goes_on(rounds); i++) {
		struct variant *variant = &variants->items[order[i]];

		show_progress(rounds);
		change_turn(rounds, variant);
		if (!goes_on(rounds))
			return;
		run_hook(rounds, variant, PREPARE);
		if (goes_on(rounds))
			run_command(rounds, order[i], counts);
		run_hook(rounds, variant, CONCLUDE);
		if (*survivor && goes_on(rounds) && pause_for(rounds, TIME_TO_END_NS))
			variant->tally.n_unended += *survivor != 0;
	}
}

/* That many rounds, within the limits. */
static void plan(const struct rounds *rounds, uint64_t n_rounds)
{
	const struct bench_options *options = rounds->options;
	uint64_t most = MAX_RUNS / rounds->benchmark->variants.count;

	most = options->max_runs ? MIN(options->max_runs, most) : most;
	rounds->benchmark->n_rounds = MIN(MAX(n_rounds, options->min_runs), most);
}

/* The number of rounds never depends on the differences seen, which would bias the verdicts. */
static void plan_after(struct rounds *rounds, uint64_t n_done, int64_t round_ns)
{
	struct benchmark *benchmark = rounds->benchmark;
	const struct bench_options *options = rounds->options;
	int64_t duration_ns = options->trial.shared.duration_ns;
	int64_t left_ns = duration_ns - (clock_monotonic_ns() - rounds->start_ns);
	uint64_t least = options->min_runs ? options->min_runs : LEAST_DEFAULT_ROUNDS;

	if (duration_ns && goes_on(rounds))
		plan(rounds, n_done + howmany(MAX(left_ns, 0), MAX(round_ns, 1)));
	else if (!benchmark->n_rounds && options->precision)
		plan(rounds, LEAST_DEFAULT_ROUNDS);
	else if (!benchmark->n_rounds)
		plan(rounds, schedule_default_rounds(round_ns, benchmark->variants.count, least));
	if (options->precision && n_done == benchmark->n_rounds && goes_on(rounds)) {
		trial_conclude(&benchmark->trial, 1);
		plan(rounds, schedule_rounds_for(&benchmark->trial, options->precision, n_done));
	}
}

static void run_all(struct rounds *rounds)
{
	const struct bench_options *options = rounds->options;
	int64_t limit_ns = options->max_time_ns ? options->max_time_ns
			   : options->precision ? DEFAULT_MAX_TIME_NS
						: INT64_MAX;
	uint64_t n_done = 0;

	rounds->start_ns = clock_monotonic_ns();
	for (uint64_t i = 0; i < options->warmup && goes_on(rounds); i++)
		run_round(rounds, false);
	do {
		int64_t round_start_ns = clock_monotonic_ns();

		run_round(rounds, true);
		plan_after(rounds, ++n_done, clock_monotonic_ns() - round_start_ns);
	} while (goes_on(rounds) && n_done < rounds->benchmark->n_rounds &&
		 clock_monotonic_ns() - rounds->start_ns < limit_ns);
	if (goes_on(rounds) && !options->runs)
		rounds->benchmark->n_rounds = n_done;
	change_turn(rounds, NULL);
}

int rounds_run(struct benchmark *benchmark, int shown_fd)
{
	struct session *session = &benchmark->session;
	struct rounds rounds = { benchmark,
				 benchmark->options,
				 session,
				 .seed = benchmark->seed,
				 .shown_fd = shown_fd,
				 .pipe = { -1, POLLIN, read_output, &rounds } };
	bool has_baseline =
		FIND(benchmark->measures, benchmark->n_measures, it->origin == FROM_IDLE_POWER);

	session->loop.second_signal_kills = true;
	loop_watch(&session->loop, &rounds.pipe);
	if (benchmark->options->baseline && !has_baseline)
		notices_add(&session->meter.notices,
			    "--baseline does nothing without energy figures");
	session_speak(session);
	meter_begin(&session->meter);
	if (has_baseline)
		measure_idle(&rounds);
	run_all(&rounds);
	draw(&rounds, NULL);
	session_speak(session);
	text_free(&rounds.output);
	return session->loop.stop_signal ? 128 + session->loop.stop_signal : rounds.status;
}
