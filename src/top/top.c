/* Feeds the screen from the live machine or a recording, and answers keys and signals meanwhile. */
#include "app/column_check.h"
#include "app/live.h"
#include "app/playback.h"
#include "app/say.h"
#include "app/subcommand.h"
#include "format/throttling.h"
#include "sample/steps.h"
#include "top/state.h"
#include "why/verdict.h"

#include <ctype.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define FRAME_NS (40 * NS_PER_MS)

enum { PATIENCE_MS = 100 };

struct display {
	struct consumer consumer;
	struct producer *producer;
	struct state state;
	struct throttling throttling;
	bool hides_throttling;
	struct interval shown;

	struct watch input; /* one descriptor for the keyboard, the signals and the timer */
	int signal_fd, timer_fd;
	bool frame_is_due; /* the timer runs */

	/* For the live machine. */
	struct session session;
	struct live live;
	struct why_live *why;
	struct usage_plan usage; /* the users are watched only while they are on the screen */

	/* For a recording. */
	struct playback playback;
	struct loop loop;
	const struct interval *(*read_next)(struct producer *producer);
	int64_t shown_ns; /* when the last interval was; 0 before the first */
};

/* One sentence: what the hardware says of throttling, or else the worst that why's rules find. */
static void judge(struct display *display, const struct interval *interval, bool is_throttled)
{
	struct text *verdict = &display->state.verdict;
	const char *summary = NULL;
	size_t count = is_throttled;

	if (display->why)
		count += why_live_ask(display->why, interval, is_throttled, &summary);
	display->state.is_held_back = count;
	text_clear(verdict);
	if (is_throttled) {
		text_add(verdict, "Throttled: ");
		throttling_describe(verdict, &display->throttling);
	} else if (summary) {
		text_add_format(verdict, "%c%s", toupper((unsigned char)*summary), summary + 1);
	} else if (display->why) {
		text_add(verdict, "No problem was found here");
	} else if (!display->hides_throttling) {
		text_add(verdict, "No throttling is recorded for this interval");
	}
	if (count > 1)
		text_add_format(verdict, "; pwrstat why explains this and %zu more", count - 1);
	else if (display->why)
		text_add(verdict,
			 count ? "; pwrstat why says what to try" : "; pwrstat why tests more");
	text_add(verdict, verdict->length ? "." : "");
}

static void sample(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct display *display = (struct display *)consumer;
	struct state *state = &display->state;
	struct session *session = &display->session;
	bool is_throttled = throttling_add(&display->throttling, interval);
	const struct interval *shown = steps_for_people(&display->shown, interval);

	figures_record(&state->figures, shown);
	if (!state->is_paused || state->source == FILE_PLAYING) {
		figures_show(&state->figures, shown, so_far);
		judge(display, interval, is_throttled);
		list_users(state, interval->usage);
	}
	say_notices(display->producer->run_info.notices, display->producer->options->quiet);
	/* A pipe can bring intervals far faster than they can be drawn, or seen. */
	if (state->source != PIPE_PLAYING)
		draw_frame(state);
	else if (!display->frame_is_due)
		display->frame_is_due = !timerfd_settime(
			display->timer_fd, 0, &(struct itimerspec){ .it_value.tv_nsec = FRAME_NS },
			NULL);
	if (state->source == LIVE && !session->watcher && state->users_are_on_screen) {
		session_watch(session, (struct watcher_config){ &display->usage });
		watcher_begin(session->watcher);
	}
}

static enum event on_input(void *context)
{
	struct display *display = context;
	struct state *state = &display->state;
	bool quits =
		poll(&(struct pollfd){ fileno(state->screen.keyboard) }, 1, 0) > 0; /* hangup */
	struct signalfd_siginfo signal;

	display->frame_is_due &= read(display->timer_fd, &(uint64_t){ 0 }, sizeof(uint64_t)) < 0;
	while (read(display->signal_fd, &signal, sizeof(signal)) > 0) {
		if (signal.ssi_signo == SIGTSTP)
			screen_suspend(&state->screen);
		else if (signal.ssi_signo == SIGWINCH)
			screen_follow_resize();
		quits |= signal.ssi_signo == SIGQUIT;
	}
	if (quits || !press_keys(state)) {
		file_close(&display->input.fd);
		display->producer->loop->stop_signal = SIGINT;
		return EVENT_STOP;
	}
	draw_frame(state);
	if (state->source == LIVE && !state->users_are_on_screen) {
		session_unwatch(&display->session);
		list_users(state, NULL);
	}
	if (state->source == LIVE)
		live_set_period(&display->live, state->period_ns);
	return state->source == PIPE_PLAYING ? EVENT_NONE : EVENT_INPUT;
}

/* The signals are blocked before curses starts, so the handlers that it installs never run. */
static int take_input(struct display *display)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGQUIT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	display->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	display->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	int status = screen_open(&display->state.screen);

	if (status != STATUS_OK)
		return status;
	int fds[] = { display->signal_fd, display->timer_fd,
		      fileno(display->state.screen.keyboard) };

	display->input = (struct watch){ epoll_create1(EPOLL_CLOEXEC), POLLIN, on_input, display };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (epoll_ctl(display->input.fd, EPOLL_CTL_ADD, fds[i],
			      &(struct epoll_event){ .events = EPOLLIN }) < 0)
			return say_failure("cannot wait for keys: %s", strerror(errno));
	loop_watch(display->producer->loop, &display->input);
	draw_frame(&display->state);
	return STATUS_OK;
}

static int open_display(struct consumer *consumer)
{
	struct display *display = (struct display *)consumer;

	figures_open(&display->state.figures);
	return display->state.screen.curses ? STATUS_OK : take_input(display);
}

/* Makes the counters wanted. */
static void plan(struct display *display)
{
	const struct run_info *run = &display->producer->run_info;
	struct figures *figures = &display->state.figures;
	struct notices lacks = { 0 };

	figures_plan(figures, run);
	for (size_t i = 0; i < figures->table.count; i++)
		if (figures->table.items[i] == figures->trends[TREND_BUSY])
			display->state.positions[CPU_TABLE].chosen = (int)i;
	/* --show chooses only the tables' columns, so the verdict needs its counters anyway. */
	display->hides_throttling =
		column_request_hides(&(struct column_request){ .hide = run->column_request->hide },
				     run->columns, columns_by_key(run->columns, "throttle"));
	if (!display->hides_throttling)
		throttle_want(run->columns->catalogue);
	explain_missing_columns(run->columns, run->machine, run->column_request, &lacks);
	if (lacks.count)
		text_add_format(&display->state.lack, "There are %s", lacks.items[0]);
	if (display->state.source == LIVE) {
		struct settings_request request = session_settings_request(&display->session);

		display->why = why_live_open(run->columns, &request);
		watcher_want_energy(&display->session.meter);
		display->usage = (struct usage_plan){
			USAGE_AT_TIMES, .n_packages = run->machine->topology.count[SCOPE_PACKAGE]
		};
		display->producer->run_info.usage = &display->usage;
	}
}

/*
 * The display comes first, so that the logs' messages do not land on its screen. Giving the
 * terminal back may have to wait for it, so the logs end before that.
 */
static int show(struct display *display, struct producer *producer)
{
	struct state *state = &display->state;
	int status = check_column_availability(producer->run_info.columns,
					       producer->run_info.column_request);

	display->consumer = (struct consumer){ open_display, sample, .takes_terminal = true };
	display->producer = producer;
	display->signal_fd = display->timer_fd = display->input.fd = -1;
	plan(display);
	if (status == STATUS_OK && state->source == PIPE_PLAYING)
		status = take_input(display);
	if (status == STATUS_OK)
		status = outputs_run(producer, &display->consumer);
	if (state->source == LIVE)
		session_unwatch(&display->session);
	screen_close(&state->screen);
	file_close(&display->signal_fd);
	file_close(&display->timer_fd);
	file_close(&display->input.fd);
	figures_free(&state->figures);
	interval_free(&display->shown);
	order_free(&state->order);
	text_free(&state->verdict);
	text_free(&state->lack);
	return status;
}

static int show_live(struct display *display, struct options *options)
{
	options->period_ns = options->period_ns ? options->period_ns : NS_PER_S;
	int status = session_open(&display->session, options);

	if (status == STATUS_OK) {
		meter_accept_steps(&display->session.meter);
		live_init(&display->live, &display->session);
		display->live.leaves_keys_alone = true;
		display->live.producer.is_secret = session_sees_hidden_processes(&display->session);
		display->state.period_ns = options->period_ns;
		status = show(display, &display->live.producer);
		why_live_close(display->why);
		live_free(&display->live);
	}
	session_close(&display->session);
	return status;
}

/* Waits until a file's next interval is due. Returns false if the run is to stop. */
static bool await_turn(struct display *display)
{
	struct state *state = &display->state;
	struct loop *loop = &display->loop;

	while (!loop->stop_signal && (!state->steps_wanted || state->has_ended)) {
		bool waits = state->is_paused || state->has_ended;
		int64_t due_ns = waits ? NO_DEADLINE : display->shown_ns + state->period_ns;

		if (loop_wait_for(loop, display->input, due_ns) == EVENT_DEADLINE)
			break;
	}
	state->steps_wanted -= state->steps_wanted > 0;
	return !loop->stop_signal;
}

/* The last picture stays until the user quits. */
static const struct interval *play_next(struct producer *producer)
{
	struct display *display = (void *)((char *)producer - offsetof(struct display, playback));
	struct state *state = &display->state;
	bool is_paced = state->source == FILE_PLAYING && display->shown_ns;

	/* The loop serves the pipe first, and a fast one is always ready. */
	if (state->source == PIPE_PLAYING &&
	    poll(&(struct pollfd){ display->input.fd, POLLIN, 0 }, 1, 0) > 0)
		on_input(display);
	if (is_paced && !producer->has_given_enough && !await_turn(display))
		producer->has_given_enough = true;
	const struct interval *interval = display->read_next(producer);

	display->shown_ns = clock_monotonic_ns();
	if (interval || producer->has_given_enough)
		return interval;
	state->has_ended = true;
	draw_frame(state);
	await_turn(display);
	return NULL;
}

static int show_recording(struct display *display, struct playback_options *options)
{
	struct producer *producer = &display->playback.producer;
	struct names *shown = &options->shared.column_request.show;
	bool names_columns = shown->count;

	/* The keyboard is left alone until the header comes, since ssh or sudo may ask for a
	 * password. */
	if (!options->shared.quiet && strcmp(options->shared.operands.items[0], "-") == 0 &&
	    poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, PATIENCE_MS) == 0)
		say("waiting for a recording on standard input; Ctrl-C quits");
	int status = playback_open(&display->playback, &display->loop, options);

	if (status == STATUS_OK && !producer->is_over) {
		int64_t period_ns = producer->run_info.period_ns;
		bool is_file = userfile_is_regular(display->playback.input.fd);

		display->read_next = producer->next;
		producer->next = play_next;
		if (run_shows_usage(&producer->run_info) && !names_columns)
			names_free(shown); /* who's own choice, which may not have been measured */
		if (producer->run_info.usage)
			producer->run_info.usage->place = USAGE_AT_TIMES;
		display->state.source = is_file ? FILE_PLAYING : PIPE_PLAYING;
		display->state.period_ns = period_ns && period_ns < NS_PER_S ? period_ns : NS_PER_S;
		status = show(display, producer);
	}
	playback_close(&display->playback);
	loop_close(&display->loop);
	return status;
}

static bool is_the_terminal(const char *path)
{
	int fd = userfile_named_fd(path);
	struct stat file, controlling;
	unsigned device;

	if ((fd >= 0 ? fstat(fd, &file) : stat(path, &file)) < 0 || !S_ISCHR(file.st_mode))
		return false;
	return (ioctl(STDOUT_FILENO, TIOCGDEV, &device) == 0 && file.st_rdev == device) ||
	       (stat("/dev/tty", &controlling) == 0 && file.st_rdev == controlling.st_rdev) ||
	       (fd >= 0 && userfile_same(fd, STDOUT_FILENO));
}

static int top_main(void *parsed)
{
	struct playback_options *options = parsed;
	const struct names *logs = &options->shared.out_paths;

	if (!terminal_of(STDOUT_FILENO).columns)
		return say_bad_usage(
			"top needs a terminal; for a pipe or a file, run: pwrstat -i 1");
	if (!options->shared.operands.count &&
	    (options->from || options->to || options->phases.count))
		return say_bad_usage("--from, --to and --phase need a recording: pwrstat top FILE");
	if (options->shared.format && !logs->count)
		return say_bad_usage("top's -f gives the format of a log: add -o FILE");
	for (size_t i = 0; i < logs->count; i++)
		if (is_the_terminal(logs->items[i]))
			return say_bad_usage("-o '%s' is the terminal that top draws on; name a "
					     "file, or run: pwrstat -i 1",
					     logs->items[i]);
	struct display *display FREED = ALLOC(struct display, 1);

	return options->shared.operands.count ? show_recording(display, options)
					      : show_live(display, &options->shared);
}

const struct subcommand top_subcommand = {
	.name = "top",
	.operands = " [FILE]",
	.help = "Show the whole machine on one screen: live, or from a recording; - is standard "
		"input.",
	.examples = { { "", "watch; ? lists the keys" },
		      { "-o run.pwr", "record while watching" },
		      { "run.pwr", "play a recording" } },
	.tables = { interval_option, count_options, cpu_option, column_options, add_option,
		    output_options, label_option, playback_option_rows, user_option,
		    machine_options, common_options },
	.formats = interval_formats,
	.takes_operands = true,
	.options_size = sizeof(struct playback_options),
	.main = top_main,
};
