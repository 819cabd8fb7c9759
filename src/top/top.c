/* Connects the display to the live machine or to a recording, whose playing it paces. */
#include "top/top.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/live.h"
#include "app/outputs.h"
#include "app/playback.h"
#include "app/say.h"
#include "base/units.h"
#include "os/clock.h"
#include "top/display.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_MS = 100 };

struct player {
	struct playback playback;
	struct loop loop;
	const struct interval *(*read_next)(struct producer *producer);
	struct display *display;
	int64_t shown_ns; /* when the last interval was; 0 before the first */
};

/* The display comes first, so that the logs' messages do not land on its screen. */
static int show(struct display *display, struct producer *producer, struct session *session)
{
	int status = check_column_availability(producer->run_info.columns,
					       producer->run_info.column_request);

	display_plan(display, producer, session);
	display->consumer.takes_terminal = true;
	if (status == STATUS_OK && display->state.source == PIPE_PLAYING)
		status = display_take_terminal(display);
	if (status == STATUS_OK)
		status = outputs_run(producer, &display->consumer);
	display_free(display);
	return status;
}

static void follow_period(void *context)
{
	struct display *display = context;

	live_set_period((struct live *)display->producer, display->state.period_ns);
}

static int show_live(struct display *display, struct options *options)
{
	struct session *session = ALLOC(struct session, 1);
	struct live live;

	options->period_ns = options->period_ns ? options->period_ns : NS_PER_S;
	int status = session_open(session, options);

	if (status == STATUS_OK) {
		live_init(&live, session);
		live.leaves_keys_alone = true;
		live.producer.is_secret = session_sees_hidden_processes(session);
		display->state.period_ns = options->period_ns;
		display->on_keys = (struct callback){ follow_period, display };
		status = show(display, &live.producer, session);
		live_free(&live);
	}
	session_close(session);
	free(session);
	return status;
}

/* Waits until a file's next interval is due. Returns false if the run is to stop. */
static bool await_turn(struct player *player)
{
	struct state *state = &player->display->state;
	struct loop *loop = &player->loop;

	while (!loop->stop_signal && (!state->steps_wanted || state->has_ended)) {
		int64_t due_ns = state->is_paused || state->has_ended
					 ? NO_DEADLINE
					 : player->shown_ns + state->period_ns;

		if (loop_wait_for(loop, player->display->input, due_ns) == EVENT_DEADLINE)
			break;
	}
	state->steps_wanted -= state->steps_wanted > 0;
	return !loop->stop_signal;
}

/* The last picture stays until the user quits. */
static const struct interval *play_next(struct producer *producer)
{
	struct player *player = (struct player *)producer;
	struct state *state = &player->display->state;
	bool is_paced = state->source == FILE_PLAYING && player->shown_ns;

	/* The loop serves the pipe first, and a fast one is always ready. */
	if (state->source == PIPE_PLAYING)
		display_poll(player->display);
	if (is_paced && !producer->has_given_enough && !await_turn(player))
		producer->has_given_enough = true;
	const struct interval *interval = player->read_next(producer);

	player->shown_ns = clock_monotonic_ns();
	if (interval || producer->has_given_enough)
		return interval;
	state->has_ended = true;
	display_redraw(player->display);
	await_turn(player);
	return NULL;
}

static int show_recording(struct display *display, struct playback_options *options)
{
	struct player *player = ALLOC(struct player, 1);
	struct producer *producer = &player->playback.producer;
	struct names *shown = &options->shared.column_request.show;
	bool names_columns = shown->count;

	/* The keyboard is left alone until the header comes, since ssh or sudo may ask for a
	 * password. */
	if (!options->shared.quiet && strcmp(options->shared.operands.items[0], "-") == 0 &&
	    poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, PATIENCE_MS) == 0)
		say("waiting for a recording on standard input; Ctrl-C quits");
	int status = playback_open(&player->playback, &player->loop, options);

	if (status == STATUS_OK && !producer->is_over) {
		int64_t period_ns = producer->run_info.period_ns;

		player->display = display;
		player->read_next = producer->next;
		producer->next = play_next;
		if (run_shows_usage(&producer->run_info) && !names_columns)
			names_free(shown); /* who's own choice, which may not have been measured */
		if (producer->run_info.usage)
			producer->run_info.usage->place = USAGE_AT_TIMES;
		display->state.source = userfile_is_regular(player->playback.input.fd)
						? FILE_PLAYING
						: PIPE_PLAYING;
		display->state.period_ns = period_ns && period_ns < NS_PER_S ? period_ns : NS_PER_S;
		status = show(display, producer, NULL);
	}
	playback_close(&player->playback);
	loop_close(&player->loop);
	free(player);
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

static int check_usage(const struct playback_options *options)
{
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
	return STATUS_OK;
}

static int top_main(void *parsed)
{
	struct playback_options *options = parsed;
	int status = check_usage(options);

	if (status != STATUS_OK)
		return status;
	struct display *display = ALLOC(struct display, 1);

	status = options->shared.operands.count ? show_recording(display, options)
						: show_live(display, &options->shared);
	free(display);
	return status;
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
