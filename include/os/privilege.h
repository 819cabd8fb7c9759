/*
 * What this thread is allowed to do. The core changes that only in threads and helpers of its own.
 */
#pragma once

#include <stdbool.h>

#define CAP_PERFMON 38 /* as in the headers of Linux 5.8 and later */

struct privilege {
	bool perfmon, sys_admin, sys_rawio; /* held, and able to be put in effect */
	bool gave_up_sys_admin;
	bool is_root;
	bool in_user_namespace; /* where capabilities do not count for perf */

	/* Set if capabilities are lent, and so in effect only while counters are opened. */
	void (*put_in_effect)(bool on);
};

/* Fills in what is held. The caller sets `put_in_effect` and `gave_up_sys_admin` beforehand. */
void privilege_read(struct privilege *privilege);

/* Drops the calling thread's capabilities, or finds out if it could. They return 0 or -errno. */
int privilege_give_up(void);
int privilege_try_giving_up(void);

/* How many files the process may have open. */
unsigned long process_open_file_limit(void);

static inline void privilege_use(const struct privilege *privilege, bool on)
{
	if (privilege->put_in_effect)
		privilege->put_in_effect(on);
}
