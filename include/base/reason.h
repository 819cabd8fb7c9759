/* Why something is missing or was refused, in words for the user. */
#pragma once

#include "base/alloc.h"

#include <stdint.h>

/* In rising order of how much the user needs to hear of it. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_ABSENT,   /* this machine does not have it */
	OBSTACLE_LEFT_OUT, /* the user turned its source off */
	OBSTACLE_FAULT,    /* it is there but does not work */
	OBSTACLE_DENIED,   /* it takes more privilege */
};

/* For whoever treats a cause specially, so that nobody has to search its words. */
enum reason_code {
	REASON_OTHER,
	REASON_NOT_REPORTED, /* no source knows the counter: such causes differ only in its name */
	REASON_UNKNOWN_SENSOR, /* the machine has one that may be its meter */
	REASON_NEEDS_ROOT,     /* the cure is to run the program as root */
	REASON_NEEDS_SERVICE,  /* that, or to start the service */
};

struct reason {
	enum obstacle obstacle;
	char cause[384];
	char cure[192]; /* empty if there is none */
	enum reason_code code;
};

struct reason_text {
	char text[sizeof(struct reason)];
};

/* "cause; cure". Use it within one expression, as reason_text(why).text. */
struct reason_text reason_text(const struct reason *reason);

/*
 * Keeps whichever matters more, the reason already there or this one; the earlier on a tie.
 * Returns whether it was this one.
 */
bool reason_give(struct reason *reason, enum obstacle obstacle, const char *cure,
		 const char *cause_format, ...) PRINTF_LIKE(4);

/* The same, for what only root may do. It yields nothing. */
#define reason_deny(reason, is_root, ...)                                                      \
	((void)(reason_give(reason, OBSTACLE_DENIED, (is_root) ? "" : "run pwrstat with sudo", \
			    __VA_ARGS__) &&                                                    \
		((reason)->code = (is_root) ? REASON_OTHER : REASON_NEEDS_ROOT)))

/* For a failed operation: replaces the reason and returns -1. */
int reason_fail(struct reason *reason, const char *cause_format, ...) PRINTF_LIKE(2);

/* Messages for the user from code that does not print. Adding one never allocates. */

enum { MAX_NOTICES = 16, NOTICE_BYTES = 512, MAX_REMEMBERED_NOTICES = 256 };

struct notices {
	char items[MAX_NOTICES][NOTICE_BYTES];
	int count; /* whoever passes them on sets it to 0 */
	uint64_t remembered[MAX_REMEMBERED_NOTICES];
	int n_remembered;
};

void notices_give(struct notices *notices, bool only_once, const char *format, ...) PRINTF_LIKE(3);

/* The second adds it unless the very same words were added that way before. */
#define notices_add(notices, ...) notices_give(notices, false, __VA_ARGS__)
#define notices_once(notices, ...) notices_give(notices, true, __VA_ARGS__)
