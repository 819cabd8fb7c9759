#include "app/keys.h"

#include "app/userfile.h"

#include <errno.h>
#include <unistd.h>

/* In the background, touching the terminal would stop the process. */
static bool is_in_front(void)
{
	return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static enum event on_key(void *context)
{
	struct keys *keys = context;
	char key = 0;
	long length = is_in_front() ? userfile_read(STDIN_FILENO, &key, 1) : 0;

	if (length <= 0 && length != -EAGAIN)
		keys->watch.fd = -1;
	return key == 'q' || key == 'Q' ? EVENT_STOP : EVENT_NONE;
}

/* The shell sets its own modes while the process is stopped. */
static void take_terminal(void *context)
{
	struct keys *keys = context;

	keys->watch.fd = -1;
	if (!is_in_front() || (!keys->has_saved && tcgetattr(STDIN_FILENO, &keys->saved) < 0))
		return;
	struct termios modes = keys->saved;

	keys->has_saved = true;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0)
		keys->watch.fd = STDIN_FILENO;
}

/* In a pipeline, the keys may be a pager's. */
void keys_open(struct keys *keys, struct loop *loop)
{
	if (!isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO))
		return;
	keys->watch = (struct watch){ -1, POLLIN, on_key, keys };
	loop_watch(loop, &keys->watch);
	loop->resume = (struct callback){ take_terminal, keys };
	take_terminal(keys);
}

void keys_close(struct keys *keys)
{
	if (keys->has_saved && is_in_front())
		tcsetattr(STDIN_FILENO, TCSANOW, &keys->saved);
	keys->has_saved = false;
	keys->watch.fd = -1;
}
