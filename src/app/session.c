#include "app/session.h"

#include "app/column_check.h"
#include "app/say.h"
#include "base/parse.h"
#include "describe/describe.h"

#include <unistd.h>

static void say_waiting(const char *what_for)
{
	say("waiting for %s", what_for);
}

int session_prepare(struct session *session, const struct options *options)
{
	*session = (struct session){ .options = options, .loop.meter = &session->meter };
	process_prepare(&session->inherited);
	if (privilege_init(&session->privilege))
		return STATUS_FAILURE;
	/* These let the user choose what is read. */
	if (options->sysroot || options->added.count)
		privilege_drop(&session->privilege, false);
	int error = options->user ? user_find(&session->user, options->user) : 0;

	if (error)
		return say_bad_usage("--user '%s': %s", options->user,
				     error == -EPERM ? "only root can act as another user"
						     : "there is no such user");
	return STATUS_OK;
}

int session_open(struct session *session, const struct options *options)
{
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
	struct meter_config config = {
		.sysroot = options->sysroot,
		.cpus = options->cpu_list,
		.gpus = options->gpu_list,
		.added = &options->added,
		.left_out = left_out,
		.tjmax_c = options->tjmax_c,
		.spare_fds = (int)options->out_paths.count,
		.skips_variants = options->shows_only_rows &&
				  !column_request_may_need_variants(&options->column_request),
		.traces = options->debug,
		.privilege = &session->privilege,
		.wording = { switches[left_out], "--sysroot", "use --show or --cpu", "--add" },
		.say_waiting = options->quiet ? NULL : say_waiting,
	};
	struct reason why;
	int status = session_prepare(session, options);

	if (status != STATUS_OK)
		return status;
	switch (meter_open(&session->meter, &config, &why)) {
	case METER_OK:
		return check_column_names(&session->meter.columns, options);
	case METER_BAD_SYSROOT:
		return say_bad_usage("--sysroot %s", why.cause);
	case METER_BAD_CPUS:
		return say_bad_usage("--cpu %s", why.cause);
	case METER_BAD_GPUS:
		return say_bad_usage("--gpu %s", why.cause);
	case METER_BAD_ADDITION:
		return say_bad_usage("--add %s", why.cause);
	default:
		return say_failure("%s", why.cause);
	}
}

void session_show_trace(struct session *session)
{
	say_text(STDERR_FILENO, &session->meter.trace);
	text_clear(&session->meter.trace);
}

void session_speak(struct session *session)
{
	session_show_trace(session);
	say_notices(&session->meter.notices, session->options->quiet);
}

static enum event drain(void *watcher)
{
	watcher_drain(watcher);
	return EVENT_NONE;
}

void session_watch(struct session *session, struct watcher_config config)
{
	config.no_perf = session->options->no_perf;
	config.privilege = &session->privilege;
	session->watcher = watcher_open(&session->meter, &config);
	if (!session->rings.on_ready)
		loop_watch(&session->loop, &session->rings);
	session->rings =
		(struct watch){ watcher_fd(session->watcher), POLLIN, drain, session->watcher };
}

void session_unwatch(struct session *session)
{
	watcher_close(session->watcher);
	session->watcher = NULL;
	session->rings.fd = -1;
}

void session_close(struct session *session)
{
	session_unwatch(session);
	session_show_trace(session);
	meter_close(&session->meter);
	user_free(&session->user);
	loop_close(&session->loop);
}

int session_start(struct session *session, bool runs_commands)
{
	int status = loop_open(&session->loop, runs_commands);

	if (status != STATUS_OK)
		return status;
	meter_set_pace(&session->meter, runs_commands || session->options->marks,
		       session->options->period_ns);
	meter_start(&session->meter);
	privilege_drop(&session->privilege, true);
	return STATUS_OK;
}

bool session_reads_secrets(const struct session *session)
{
	const struct catalogue *catalogue = &session->meter.catalogue;
	int64_t paranoid = 2;

	root_read_i64(&session->meter.root, &paranoid, "/proc/sys/kernel/perf_event_paranoid");
	return FIND(catalogue->wanted, catalogue->n_wanted,
		    (*it)->access == ACCESS_PRIVILEGED ||
			    ((*it)->access == ACCESS_BY_PERF && paranoid > 0));
}

/* The kernel lists the option only if it hides something. */
bool session_sees_hidden_processes(const struct session *session)
{
	struct text mounts FREED_BY(text_free) = { 0 };
	bool are_hidden = false;

	root_read_all(&session->meter.root, &mounts, "/proc/self/mounts");
	for (char *line, *rest = text_string(&mounts); (line = strsep(&rest, "\n"));)
		if (strstr(line, " /proc proc "))
			are_hidden = strstr(line, "hidepid=");
	return are_hidden;
}

static void read_name(const struct root *root, char *name, size_t size, const char *file)
{
	char line[256];

	root_read_line(root, line, sizeof(line), "/proc/sys/kernel/%s", file);
	parse_one_line(name, size, line, strlen(line));
}

struct provenance session_provenance(const struct session *session)
{
	struct provenance own = { 0 };

	read_name(&session->meter.root, own.host, sizeof(own.host), "hostname");
	read_name(&session->meter.root, own.boot_id, sizeof(own.boot_id), "random/boot_id");
	return own;
}

const struct user *session_user(const struct session *session)
{
	return session->user.name ? &session->user : NULL;
}

struct launch session_launch(const struct session *session, char *const *argv)
{
	return (struct launch){ .argv = argv,
				.own_argv = session->options->argv,
				.inherited = &session->inherited,
				.privilege = &session->privilege,
				.user = session_user(session) };
}

struct settings_request session_settings_request(const struct session *session)
{
	return (struct settings_request){ .root = &session->meter.root,
					  .machine = &session->meter.machine,
					  .privilege = &session->privilege,
					  .no_msr = session->options->no_msr,
					  .no_powercap = session->options->no_powercap };
}

json_t *session_describe(struct session *session)
{
	struct settings_request request = session_settings_request(session);

	return describe_machine(&request, &session->meter.columns);
}
