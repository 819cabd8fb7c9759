#include "app/session.h"

#include "app/column_check.h"
#include "app/say.h"
#include "column/addition.h"
#include "os/limits.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

/* Descriptors that the counters leave free, for logs and the like. */
enum { SPARE_FDS = 16 };

static int take_identity(struct session *session)
{
	const struct options *options = session->options;
	int error = privilege_init(&session->privilege);

	if (error)
		return say_failure("cannot give up the set-user-ID or set-group-ID: %s",
				   strerror(-error));
	/* These let the user choose what is read. */
	if (options->sysroot || options->added.count)
		privilege_drop(&session->privilege, false);
	error = options->user ? user_find(&session->user, options->user) : 0;
	if (error)
		return say_bad_usage("--user '%s': %s", options->user,
				     error == -EPERM ? "only root can act as another user"
						     : "there is no such user");
	return STATUS_OK;
}

static int load_machine(struct session *session)
{
	const struct options *options = session->options;
	int error = root_init(&session->root, options->sysroot);
	struct reason why;

	if (error)
		return say_bad_usage("--sysroot '%s': %s", options->sysroot, strerror(-error));
	if (machine_load(&session->machine, &session->root, &why) < 0)
		return say_failure("%s", why.cause);
	return watch_chosen_cpus(&session->machine.topology, options);
}

static void enrol_sources(struct session *session)
{
	const struct options *options = session->options;
	static const char *const switches[] = {
		[USE_PERF] = "--no-perf",
		[USE_MSR] = "--no-msr",
		[USE_PERF | USE_MSR] = "--no-perf --no-msr",
		[USE_POWERCAP] = "--no-powercap",
		[USE_PERF | USE_POWERCAP] = "--no-perf --no-powercap",
		[USE_MSR | USE_POWERCAP] = "--no-msr --no-powercap",
		[USE_PERF | USE_MSR | USE_POWERCAP] = "--no-perf --no-msr --no-powercap",
	};
	unsigned left_out = (options->no_perf ? USE_PERF : 0) | (options->no_msr ? USE_MSR : 0) |
			    (options->no_powercap ? USE_POWERCAP : 0);
	struct source_context context = {
		.wording = { switches[left_out], "--sysroot", "use --show or --cpu" },
		.root = &session->root,
		.machine = &session->machine,
		.privilege = &session->privilege,
		.notices = &session->notices,
		.trace = options->debug ? &session->trace : NULL,
		.tjmax_override_c = options->tjmax_c,
		.max_fd = (int)MIN(process_open_file_limit(), INT_MAX) - SPARE_FDS -
			  (int)options->out_paths.count,
	};

	catalogue_init(&session->catalogue, &session->machine.topology);
	source_set_open(&session->source_set, &context, left_out, &session->catalogue);
	/* Finding the idle states takes several files for each CPU. */
	if (!options->shows_only_rows || column_request_may_need_variants(&options->column_request))
		source_set_declare(&session->source_set, &session->catalogue);
}

static int make_columns(struct session *session)
{
	const struct names *specs = &session->options->added;
	struct addition addition;
	struct reason why;

	for (size_t i = 0; i < specs->count; i++) {
		if (addition_parse(&addition, specs->items[i], &why) < 0)
			return say_bad_usage("--add '%.160s': %s", specs->items[i], why.cause);
		addition_declare(&addition, &session->catalogue);
	}
	columns_init(&session->columns, &session->catalogue);
	additions_make_columns(&session->columns);
	return check_column_names(&session->columns, session->options);
}

int session_open(struct session *session, const struct options *options)
{
	*session = (struct session){ .options = options,
				     .waiter = { .signal_fd = -1, .timer_fd = -1 } };
	process_prepare(&session->inherited);
	int status = take_identity(session);

	if (status == STATUS_OK)
		status = load_machine(session);
	if (status != STATUS_OK)
		return status;
	enrol_sources(session);
	return make_columns(session);
}

void session_speak(struct session *session)
{
	userfile_write(STDERR_FILENO, &session->trace);
	text_clear(&session->trace);
	say_notices(&session->notices, session->options->quiet);
}

void session_close(struct session *session)
{
	session->notices.count = 0;
	session_speak(session);
	sampler_close(session->sampler);
	source_set_close(&session->source_set);
	columns_free(&session->columns);
	catalogue_free(&session->catalogue);
	machine_free(&session->machine);
	root_free(&session->root);
	user_free(&session->user);
	waiter_close(&session->waiter);
	text_free(&session->trace);
}

int session_start(struct session *session, bool runs_commands)
{
	int error = waiter_open(&session->waiter, runs_commands);

	if (error)
		return say_failure("cannot wait for signals and timers: %s", strerror(-error));
	catalogue_lay_out(&session->catalogue);
	session->sampler =
		sampler_open(&session->source_set, &session->catalogue, &session->machine);
	privilege_drop(&session->privilege, true);
	return STATUS_OK;
}

struct wakeup session_wait(struct session *session, int64_t deadline_ns, int input_fd)
{
	/* A poll this close to the deadline would only repeat the sample. */
	const int64_t grace_ns = 20 * NS_PER_MS;

	for (;;) {
		int64_t poll_ns = sampler_poll_due_ns(session->sampler);
		bool polls = poll_ns < deadline_ns - grace_ns;
		struct wakeup wakeup =
			waiter_wait(&session->waiter, polls ? poll_ns : deadline_ns, input_fd);

		if (!polls || wakeup.cause != WAKE_DEADLINE)
			return wakeup;
		sampler_poll(session->sampler);
	}
}

const struct user *session_user(const struct session *session)
{
	return session->user.name ? &session->user : NULL;
}

struct launch session_launch(const struct session *session, char *const *argv)
{
	return (struct launch){ .argv = argv,
				.inherited = &session->inherited,
				.privilege = &session->privilege,
				.user = session_user(session) };
}

struct settings_request session_settings_request(const struct session *session)
{
	return (struct settings_request){ .root = &session->root,
					  .machine = &session->machine,
					  .privilege = &session->privilege,
					  .no_msr = session->options->no_msr,
					  .no_powercap = session->options->no_powercap };
}
