/*
 * What every subcommand that looks at a live machine starts from. Open it; choose columns and make
 * their counters wanted; start it; then take intervals from its sampler.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/options.h"
#include "app/process.h"
#include "app/wait.h"
#include "machine/settings.h"
#include "sample/sampler.h"

struct session {
	const struct options *options;
	struct inherited_state inherited;
	struct privilege privilege;
	struct user user; /* unnamed without --user */
	struct root root;
	struct machine machine;
	struct catalogue catalogue;
	struct columns columns;
	struct source_set source_set;
	struct notices notices;
	struct text trace;
	struct waiter waiter;
	struct sampler *sampler;
};

/* Close the session whatever this returns. */
int session_open(struct session *session, const struct options *options);
void session_close(struct session *session);

/*
 * Opens the wanted counters, gives up lent capabilities and takes over the signals. Only after this
 * may the user's files be touched. Follow it with sampler_begin().
 */
int session_start(struct session *session, bool runs_commands);

/* Like waiter_wait(), but keeps narrow counters from wrapping meanwhile. */
struct wakeup session_wait(struct session *session, int64_t deadline_ns, int input_fd);

/* What a command is started with. */
struct launch session_launch(const struct session *session, char *const *argv);

struct settings_request session_settings_request(const struct session *session);

/* The user of --user, or NULL. */
const struct user *session_user(const struct session *session);

/* Passes on the notices and the debugging trace that have gathered. */
void session_speak(struct session *session);
