/*
 * What every subcommand that looks at a live machine starts from: a meter and the process's state.
 * Open it; make the chosen columns wanted; start it; then take intervals from its meter.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/loop.h"
#include "machine/settings.h"
#include "usage/watcher.h"

struct session {
	const struct options *options;
	struct inherited_state inherited;
	struct privilege privilege;
	struct user user; /* unnamed without --user */
	struct meter meter;
	struct loop loop;
	struct watcher *watcher; /* NULL unless usage is watched */
	struct watch rings;
};

/* Close the session whatever these return. The first opens no meter, but can start a command. */
int session_prepare(struct session *session, const struct options *options);
int session_open(struct session *session, const struct options *options);
void session_close(struct session *session);

/*
 * Opens the wanted counters, gives up lent capabilities and takes over the signals. Only after this
 * may the user's files be touched. Follow it with meter_begin().
 */
int session_start(struct session *session, bool runs_commands);

/* Once it has started: opens the watcher, which the loop keeps drained; and closes it early. */
void session_watch(struct session *session, struct watcher_config config);
void session_unwatch(struct session *session);

/* What a command is started with. */
struct launch session_launch(const struct session *session, char *const *argv);

struct settings_request session_settings_request(const struct session *session);

/* What `pwrstat info --json` prints, as a new reference. Call it before session_start(). */
json_t *session_describe(struct session *session);

/* Whether ordinary users are refused some of the counters that have been opened. */
bool session_reads_secrets(const struct session *session);

/* Whether they cannot see each other's processes. */
bool session_sees_hidden_processes(const struct session *session);

/* The host and its boot, without the clocks. */
struct provenance session_provenance(const struct session *session);

/* The user of --user, or NULL. */
const struct user *session_user(const struct session *session);

/* Passes on the notices and the debugging trace that have gathered. */
void session_speak(struct session *session);
void session_show_trace(struct session *session);
