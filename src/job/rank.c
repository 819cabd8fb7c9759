/* One rank of a job: it joins its node, runs the command as if it were that, and leaves. */
#include "app/say.h"
#include "app/session.h"
#include "job/node.h"
#include "job/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* The longest that a recorder, and so a file system, can hold a rank up. */
enum { START_MS = 30000, END_MS = 20000, LOOK_MS = 50 };

/* Ranks that start further apart than this meet at the lock on their file. */
enum { MEETING_S = 1 };

enum { FIFO_FLAGS = O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW };

static bool is_folder(const char *path)
{
	struct stat status;

	return path[strlen(path) - 1] == '/' ||
	       (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

bool job_is_asked_for(const struct options *options)
{
	return !options->list &&
	       FIND(options->out_paths.items, options->out_paths.count, is_folder(*it));
}

/* Making and removing a folder are atomic on every file system, also from several hosts. */
static bool is_named_by_others(const char *path)
{
	char *claim FREED_BY(string_free) = alloc_format("%s.ranks~", path);
	char *rival FREED_BY(string_free) = alloc_format("%s/rival", claim);
	bool is_first = mkdir(claim, S_IRWXU) == 0, is_shared = !is_first && errno == EEXIST;

	if (is_shared)
		mkdir(rival, S_IRWXU);
	/* A rival stays longer, so that its mark is still there when the first looks. */
	if (is_first || is_shared)
		sleep(is_first ? MEETING_S : 3 * MEETING_S);
	is_shared |= is_first && rmdir(claim) < 0;
	rmdir(rival);
	rmdir(claim);
	return is_shared;
}

int job_check_files(const struct options *options, const struct user *user)
{
	struct stat status;

	if (launcher_find().n_ranks < 2 || !options->command)
		return STATUS_OK;
	char *const *path = FIND(options->out_paths.items, options->out_paths.count,
				 userfile_named_fd(*it) < 0 &&
					 (stat(*it, &status) < 0 || S_ISREG(status.st_mode)));
	bool is_shared = path && user_act_as(user) == 0 && is_named_by_others(*path);

	user_act_as_self(user);
	if (!is_shared)
		return STATUS_OK;
	return say_bad_usage("several ranks would write to '%s'; name a folder, as in -o job/, to "
			     "measure each node once, and add them up with pwrstat replay job/",
			     *path);
}

/* Ranks meet if they are of one launch, on one host, and name one folder. */
static void name_meeting_place(struct node *node, const struct options *options)
{
	const char *folder = options->out_paths.items[0];
	json_auto_t *launch = launcher_describe(&node->launcher);
	char *words FREED_BY(string_free) = json_dumps(launch, 0);
	char *here FREED_BY(string_free) = *folder == '/' ? NULL : getcwd(NULL, 0);
	struct utsname system;
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	uname(&system);
	const char *parts[] = { words,           here,
				folder,          options->sysroot,
				system.nodename, node->launcher.node };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (const char *at = parts[i]; at && *at; at++)
			hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
	node->path = phrase("/dev/shm/pwrstat-job.%u.%016" PRIx64, (unsigned)geteuid(), hash);
	node->marks_path = phrase("%s/marks", node->path.text);
}

/* Returns 0 with the folder locked, or -errno. A recorder that ends removes it. */
static int enter(struct node *node)
{
	struct stat status = { 0 };

	while (!status.st_nlink) {
		file_close(&node->folder_fd);
		if (mkdir(node->path.text, S_IRWXU) < 0 && errno != EEXIST)
			return -errno;
		node->folder_fd = open(node->path.text, O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
		if (node->folder_fd < 0 && errno == ENOENT)
			continue;
		if (node->folder_fd < 0 || fstat(node->folder_fd, &status) < 0)
			return -errno;
		if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
			return -EACCES;
		if (flock(node->folder_fd, LOCK_EX) < 0 || fstat(node->folder_fd, &status) < 0)
			return -errno;
	}
	mkfifoat(node->folder_fd, NEWS_FIFO, S_IRUSR | S_IWUSR);
	mkfifo(node->marks_path.text, S_IRUSR | S_IWUSR);
	return 0;
}

/* It keeps only standard error, since a launcher watches a rank's other descriptors. */
static void start_recorder(const struct node *node, struct options *options, struct news *news)
{
	int ready[2] = { -1, -1 };
	uint8_t status = 0;

	if (userfile_pipe(ready) == 0 && fork() == 0) {
		int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		setsid();
		dup2(null, STDIN_FILENO);
		dup2(null, STDOUT_FILENO);
		FOR_EACH_IN_FOLDER(name, &(struct root){ 0 }, "", "/proc/self/fd") {
			int fd = (int)strtol(name, NULL, 10);

			if (fd > STDERR_FILENO && fd != ready[1])
				close(fd);
		}
		node_record(*node, options, ready[1]);
		exit(STATUS_OK);
	}
	file_close(&ready[1]);
	news->is_early = poll(&(struct pollfd){ ready[0], POLLIN }, 1, START_MS) <= 0 ||
			 read(ready[0], &status, 1) <= 0;
	news->status = status;
	file_close(&ready[0]);
}

static void tell(const struct node *node, struct news news)
{
	(void)!write(node->news_fd, &news, sizeof(news));
}

/* Returns the status with which --require has refused the node, or 0. */
static int join(struct node *node, struct options *options)
{
	struct news news = { RANK_STARTED, .cards = launcher_cards(options->sysroot) };

	name_meeting_place(node, options);
	int error = enter(node);

	if (!error)
		node->news_fd = openat(node->folder_fd, NEWS_FIFO, O_WRONLY | FIFO_FLAGS);
	if (!error && node->news_fd < 0 && errno == ENXIO) {
		start_recorder(node, options, &news);
		node->news_fd = openat(node->folder_fd, NEWS_FIFO, O_WRONLY | FIFO_FLAGS);
	}
	if (error || node->news_fd < 0 || flock(node->news_fd, LOCK_SH) < 0)
		say("this rank runs unmeasured, since it cannot reach a recorder through %s: %s",
		    node->path.text, strerror(error ? -error : errno));
	tell(node, news);
	flock(node->folder_fd, LOCK_UN);
	return options->column_request.require.count ? news.status : STATUS_OK;
}

/* Slurm kills what the last rank leaves behind, so that one waits until the recorder has ended. */
static void leave(const struct node *node, struct news news)
{
	for (int waited_ms = 0; node->news_fd >= 0 && waited_ms < END_MS; waited_ms += LOOK_MS) {
		flock(node->folder_fd, LOCK_EX);
		if (!waited_ms)
			tell(node, news);
		flock(node->news_fd, LOCK_UN);
		bool has_others = node_has_ranks(node);

		flock(node->folder_fd, LOCK_UN);
		if (has_others || poll(&(struct pollfd){ node->news_fd }, 1, LOOK_MS) > 0)
			return;
	}
}

/* A terminal and a launcher signal the command themselves, and twice may mean something else. */
static bool has_reached(const struct node *node, pid_t child, struct wakeup wakeup)
{
	bool is_for_all = wakeup.from_kernel ? wakeup.signal != SIGALRM && wakeup.signal != SIGHUP
					     : launcher_owns(&node->launcher, wakeup.sender);

	return is_for_all && getpgid(child) == getpgrp();
}

/* Returns the status as wait() gives it. `early` are the signals that came before the command. */
static int await(const struct node *node, struct waiter *waiter, pid_t child, struct news *news)
{
	sigset_t early;
	int how;

	sigpending(&early);
	while (waitpid(child, &how, WNOHANG) != child) {
		struct wakeup wakeup = waiter_wait(waiter, NO_DEADLINE, NULL, 0);

		news->was_terminated |= wakeup.signal == SIGTERM || wakeup.signal == SIGINT;
		if (wakeup.signal != SIGCHLD && wakeup.sender != child &&
		    wakeup.sender != getpid() &&
		    (sigismember(&early, wakeup.signal) || !has_reached(node, child, wakeup)))
			kill(child, wakeup.signal);
		sigdelset(&early, wakeup.signal);
	}
	return how;
}

/* The command's end of the marks also reads, so that no SIGPIPE comes of a recorder's death. */
static int run(struct session *session, struct node *node, struct options *options)
{
	struct launch launch = session_launch(session, options->command);
	int status = user_act_as(launch.user) ? STATUS_OK : join(node, options), how = 0;
	int mark_fd = open(node->marks_path.text, O_RDWR | FIFO_FLAGS);
	char *fifo FREED_BY(string_free) =
		options->marks_path ? realpath(options->marks_path, NULL) : NULL;

	user_act_as_self(launch.user);
	privilege_drop(&session->privilege, false);
	if (mark_fd < 0)
		mark_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	launch.mark_fd = options->marks && !options->marks_path ? &mark_fd : NULL;
	launch.mark_fifo = launch.mark_fd ? node->marks_path.text : fifo;
	pid_t child = status == STATUS_OK ? child_start(&launch) : 0;
	struct news news = { RANK_ENDED, child < 0 ? child_start_status(child) : status };

	if (child < 0)
		say("cannot run '%s': %s", launch.argv[0], strerror(-child));
	if (child > 0) {
		how = await(node, &session->loop.waiter, child, &news);
		news.status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
	}
	leave(node, news);
	if (WIFSIGNALED(how)) {
		prctl(PR_SET_DUMPABLE, 0);
		signal(WTERMSIG(how), SIG_DFL);
		process_yield_to(WTERMSIG(how));
	}
	return news.status;
}

int job_run_rank(struct options *options)
{
	struct node node = { launcher_find(), .folder_fd = -1, .news_fd = -1 };

	if (!options->command)
		return say_bad_usage(
			"-o with a folder measures a job, and needs its command after --");
	if (options->out_paths.count > 1 || options->format || options->append || options->count ||
	    options->duration_ns || options->by_host || options->trace_with)
		return say_bad_usage("-o with a folder takes no other -o, and no -f, -n, "
				     "--duration, --by host, --trace-with or "
				     "--append; pwrstat replay makes logs and pages of it");
	struct session session FREED_BY(session_close) = { 0 };
	int status = session_prepare(&session, options);

	return status || (status = loop_open(&session.loop, true)) ? status
								   : run(&session, &node, options);
}
