/* Messages to the user, on standard error, and the statuses that pwrstat exits with. */
#pragma once

#include "app/userfile.h"
#include "base/names.h"
#include "base/reason.h"

enum { STATUS_OK = 0, STATUS_FAILURE = 1, STATUS_USAGE = 2 };

/* One line after the program's name; on a terminal it is wrapped, and replaces any live line. */
void say(const char *format, ...) PRINTF_LIKE(1);

/* While a screen is up, this thread's messages go to that list instead. NULL ends that. */
void say_keep(struct names *messages);

/* Says them, and frees the list. */
void say_all(struct names *messages);

/* Writes the text as it is. A signal to stop ends the wait for a reader. Returns 0 or -errno. */
int say_text(int fd, const struct text *text);

/* Adds what say() would write. */
void say_into(struct text *out, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

/* These say it and yield their status. */
#define say_failure(...) (say(__VA_ARGS__), STATUS_FAILURE)
#define say_bad_usage(...) (say(__VA_ARGS__), STATUS_USAGE)

/* Says the notices, unless `quiet`, and empties the list. */
void say_notices(struct notices *notices, bool quiet);

/* Writes data to standard output and frees it. Returns the status: a closed pipe is no failure. */
int say_data(struct text *text);
