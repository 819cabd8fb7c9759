/* The consumer that keeps the screen up to date, and answers keys and signals. */
#include "top/display.h"

#include "app/column_check.h"
#include "app/say.h"
#include "base/parse.h"
#include "base/units.h"
#include "os/clock.h"
#include "why/verdict.h"

#include <ctype.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MESSAGE_NS (10 * NS_PER_S)
#define FRAME_NS (40 * NS_PER_MS)

void display_redraw(struct display *display)
{
	struct state *state = &display->state;
	const struct names *messages = &state->screen.messages;
	int64_t now_ns = clock_monotonic_ns();

	if (display->n_messages_shown < messages->count) {
		display->n_messages_shown = messages->count;
		display->message_expires_ns = now_ns + MESSAGE_NS;
	}
	state->message =
		now_ns < display->message_expires_ns ? messages->items[messages->count - 1] : NULL;
	draw_frame(state);
}

/* A pipe can bring intervals far faster than they can be drawn, or seen. */
static void redraw_soon(struct display *display)
{
	if (display->state.source != PIPE_PLAYING)
		display_redraw(display);
	else if (!display->frame_is_due)
		display->frame_is_due = !timerfd_settime(
			display->timer_fd, 0, &(struct itimerspec){ .it_value.tv_nsec = FRAME_NS },
			NULL);
}

static void list_users(struct display *display, const struct usage *usage)
{
	struct state *state = &display->state;
	const struct ranking *ranking = &display->ranking;
	enum ranking_order order =
		display->producer->run_info.usage->ranks_wakeups ? RANK_BY_WAKEUPS : RANK_BY_POWER;

	ranking_make(&display->ranking, usage, order, MAX_USERS);
	state->user_figure = order == RANK_BY_WAKEUPS ? USER_WAKEUPS
			     : ranking->idle == IDLE_UNKNOWN || isnan(ranking->total.watts)
				     ? USER_CPU
				     : USER_WATTS;
	for (size_t i = 0; i < MIN(ranking->count, MAX_USERS); i++) {
		const struct ranked *row = &ranking->rows[i];
		struct user_row *user = &state->users[state->n_users];
		double values[] = { [USER_CPU] = row->cpu_pct,
				    [USER_WATTS] = row->watts,
				    [USER_WAKEUPS] = row->wakeups_per_s };

		user->value = values[state->user_figure];
		parse_one_line(user->name, sizeof(user->name), row->name, strlen(row->name));
		state->n_users += !isnan(user->value);
	}
}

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
	struct session *session = display->session;
	bool is_throttled = throttling_add(&display->throttling, interval);

	figures_record(&state->figures, interval);
	if (!state->is_paused || state->source == FILE_PLAYING) {
		figures_show(&state->figures, interval, so_far);
		judge(display, interval, is_throttled);
		state->n_users = 0;
		if (interval->usage)
			list_users(display, interval->usage);
	}
	say_notices(display->producer->run_info.notices, display->producer->options->quiet);
	redraw_soon(display);
	if (session && !session->watcher && state->users_are_on_screen) {
		session_watch(session, (struct watcher_config){ &display->usage });
		watcher_begin(session->watcher);
	}
}

static enum event on_input(void *context)
{
	struct display *display = context;
	struct state *state = &display->state;
	bool goes_on =
		poll(&(struct pollfd){ fileno(state->screen.keyboard) }, 1, 0) <= 0; /* no hangup */
	struct signalfd_siginfo signal;

	display->frame_is_due &= read(display->timer_fd, &(uint64_t){ 0 }, sizeof(uint64_t)) < 0;
	while (read(display->signal_fd, &signal, sizeof(signal)) > 0) {
		if (signal.ssi_signo == SIGTSTP)
			screen_suspend(&state->screen);
		else if (signal.ssi_signo == SIGWINCH)
			screen_follow_resize();
		goes_on &= signal.ssi_signo != SIGQUIT;
	}
	for (int key; goes_on && (key = screen_next_key()) >= 0;)
		goes_on = press_key(state, key);
	if (!goes_on) {
		display->input.fd = -1;
		display->producer->loop->stop_signal = SIGINT;
		return EVENT_STOP;
	}
	display_redraw(display);
	if (display->session && !state->users_are_on_screen) {
		session_unwatch(display->session);
		state->n_users = 0;
	}
	if (display->on_keys.call)
		display->on_keys.call(display->on_keys.context);
	return state->source == PIPE_PLAYING ? EVENT_NONE : EVENT_INPUT;
}

void display_poll(struct display *display)
{
	if (poll(&(struct pollfd){ display->input.fd, POLLIN, 0 }, 1, 0) > 0)
		on_input(display);
}

/* The signals are blocked before curses starts, so the handlers that it installs never run. */
int display_take_terminal(struct display *display)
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

	display->input_fd = epoll_create1(EPOLL_CLOEXEC);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (epoll_ctl(display->input_fd, EPOLL_CTL_ADD, fds[i],
			      &(struct epoll_event){ .events = EPOLLIN }) < 0)
			return say_failure("cannot wait for keys: %s", strerror(errno));
	display->input = (struct watch){ display->input_fd, POLLIN, on_input, display };
	loop_watch(display->producer->loop, &display->input);
	display_redraw(display);
	return STATUS_OK;
}

static int open_display(struct consumer *consumer)
{
	struct display *display = (struct display *)consumer;

	figures_open(&display->state.figures);
	return display->state.screen.curses ? STATUS_OK : display_take_terminal(display);
}

static void explain_lack(struct text *lack, const struct run_info *run)
{
	struct notices *notices = ALLOC(struct notices, 1);

	explain_missing_columns(run->columns, run->machine, run->column_request, notices);
	if (notices->count)
		text_add_format(lack, "There are %s", notices->items[0]);
	free(notices);
}

void display_plan(struct display *display, struct producer *producer, struct session *session)
{
	const struct run_info *run = &producer->run_info;
	struct figures *figures = &display->state.figures;

	display->consumer = (struct consumer){ open_display, sample };
	display->producer = producer;
	display->session = session;
	display->signal_fd = display->timer_fd = display->input_fd = -1;
	display->state.has_users = session || run->usage;
	figures_plan(figures, run);
	for (size_t i = 0; i < figures->table.count; i++)
		if (figures->table.items[i] == figures->trends[TREND_BUSY])
			display->state.tables[CPU_TABLE].sorted = (int)i;
	/* --show chooses only the tables' columns, so the verdict needs its counters anyway. */
	display->hides_throttling =
		column_request_hides(&(struct column_request){ .hide = run->column_request->hide },
				     run->columns, columns_by_key(run->columns, "throttle"));
	if (!display->hides_throttling)
		throttle_want(run->columns->catalogue);
	explain_lack(&display->state.lack, run);
	if (session) {
		struct settings_request request = session_settings_request(session);

		display->why = why_live_open(run->columns, &request);
		watcher_want_energy(&session->meter);
		display->usage = (struct usage_plan){
			USAGE_AT_TIMES, .n_packages = run->machine->topology.count[SCOPE_PACKAGE]
		};
		producer->run_info.usage = &display->usage;
	}
}

void display_free(struct display *display)
{
	struct state *state = &display->state;

	if (display->session)
		session_unwatch(display->session);
	screen_close(&state->screen);
	file_close(&display->signal_fd);
	file_close(&display->timer_fd);
	file_close(&display->input_fd);
	why_live_close(display->why);
	ranking_free(&display->ranking);
	figures_free(&state->figures);
	order_free(&state->order);
	text_free(&state->verdict);
	text_free(&state->lack);
}
