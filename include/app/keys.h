/* Lets the key q stop a run that has the terminal to itself. */
#pragma once

#include "app/loop.h"

#include <termios.h>

/* It starts zeroed, and may be closed without having been opened. */
struct keys {
	struct watch watch;
	struct termios saved;
	bool has_saved;
};

void keys_open(struct keys *keys, struct loop *loop);
void keys_close(struct keys *keys);
