/* The process that records a node, from its first rank's start to its last rank's end. */
#include "app/column_check.h"
#include "app/live.h"
#include "app/say.h"
#include "base/parse.h"
#include "job/node.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

struct recorder {
	struct live live;
	int (*finish_live)(struct producer *producer, struct totals *totals);
	struct consumer namer; /* makes the file, before the outputs open it */
	struct node node;
	struct watch watch;
	const char *folder;
	char path[PATH_MAX];
	int ready_fd;
	int n_started, n_ended;
	struct news worst;
	uint64_t own_cards;
	struct phrase caveat;
};

/* A FIFO whose writers have all gone stays ready for ever, unless it is opened anew. */
static void listen_anew(struct recorder *recorder)
{
	struct node *node = &recorder->node;
	int fd = openat(node->folder_fd, NEWS_FIFO, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);

	file_close(&node->news_fd);
	recorder->watch.fd = node->news_fd = fd;
}

/* With the folder locked. A rank that comes after this starts a recorder of its own. */
static void close_node(struct recorder *recorder)
{
	struct node *node = &recorder->node;

	unlinkat(node->folder_fd, NEWS_FIFO, 0);
	unlinkat(node->folder_fd, basename(node->marks_path.text), 0);
	if (recorder->watch.fd >= 0)
		rmdir(node->path.text);
	recorder->watch.fd = -1;
}

static enum event take_news(void *context)
{
	struct recorder *recorder = context;
	struct node *node = &recorder->node;
	struct news news, *worst = &recorder->worst;

	flock(node->folder_fd, LOCK_EX);
	while (read(node->news_fd, &news, sizeof(news)) == sizeof(news)) {
		*(news.kind == RANK_STARTED ? &recorder->n_started : &recorder->n_ended) += 1;
		worst->status =
			worst->status || news.kind != RANK_ENDED ? worst->status : news.status;
		worst->cards |= news.cards;
		worst->is_early |= news.is_early;
		worst->was_terminated |= news.was_terminated;
	}
	bool is_empty = !node_has_ranks(node);
	bool is_over = is_empty && (recorder->n_started >= node->launcher.n_local ||
				    recorder->n_ended < recorder->n_started);

	if (is_over)
		close_node(recorder);
	else if (is_empty)
		listen_anew(recorder);
	flock(node->folder_fd, LOCK_UN);
	live_end_at(&recorder->live, is_empty ? clock_monotonic_ns() + LATECOMER_NS : NO_DEADLINE);
	return is_over ? EVENT_CHILD_ENDED : EVENT_INPUT;
}

static void release_ranks(struct recorder *recorder, uint8_t status)
{
	(void)!write(recorder->ready_fd, &status, 1);
	file_close(&recorder->ready_fd);
}

static void begin(void *context)
{
	struct recorder *recorder = context;

	live_end_at(&recorder->live, clock_monotonic_ns() + LATECOMER_NS);
	release_ranks(recorder, STATUS_OK);
}

static int finish(struct producer *producer, struct totals *totals)
{
	struct recorder *recorder = (struct recorder *)producer;
	int n_killed = recorder->n_started - recorder->n_ended;

	recorder->finish_live(producer, totals);
	if (n_killed > 0)
		recorder->caveat = phrase("%d of its ranks %s killed", n_killed,
					  n_killed == 1 ? "was" : "were");
	else if (recorder->worst.was_terminated)
		recorder->caveat = phrase("its ranks were told to stop");
	else if (recorder->worst.cards & ~recorder->own_cards &&
		 !total_is_metered(producer->run_info.columns))
		recorder->caveat = phrase("only its first rank's GPUs are counted; ask for the "
					  "cards by node, as with --gpus-per-node");
	else if (!recorder->node.launcher.def && launcher_lies_within(producer->options->command))
		recorder->caveat = phrase("only this node is measured; put pwrstat after the "
					  "launcher, as in srun pwrstat");
	else if (recorder->worst.is_early)
		recorder->caveat = phrase("its ranks began before the recording could");
	else if (recorder->n_started < recorder->node.launcher.n_local)
		recorder->caveat = phrase("only %d of its %d ranks ran under pwrstat in that time",
					  recorder->n_started, recorder->node.launcher.n_local);
	totals->caveat = *recorder->caveat.text ? recorder->caveat.text : NULL;
	totals->status = recorder->worst.status;
	totals->has_status = totals->status || !n_killed;
	return STATUS_OK;
}

static void make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		int fd = mkdir(path, ACCESSPERMS) < 0
				 ? -1
				 : open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		userfile_give_to_invoker(fd);
		file_close(&fd);
	}
}

/* HOST.pwr, or HOST.2.pwr and so on. O_EXCL needs no lock, also on NFS. */
static int make_file(struct consumer *namer)
{
	struct recorder *recorder = (void *)((char *)namer - offsetof(struct recorder, namer));
	const struct producer *producer = &recorder->live.producer;
	struct phrase host = phrase("%.200s", producer->run_info.provenance.host);
	int error = user_act_as(producer->user), fd = -1;

	for (char *slash; (slash = strchr(host.text, '/'));)
		*slash = '_';
	for (int number = 1; fd < 0 && (!error || error == -EEXIST); number++) {
		snprintf(recorder->path, sizeof(recorder->path), "%s%s%s%s.pwr", recorder->folder,
			 strchr(recorder->folder, '\0')[-1] == '/' ? "" : "/", host.text,
			 number == 1 ? "" : phrase(".%d", number).text);
		if (number == 1)
			make_folders(recorder->path);
		fd = open(recorder->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  producer->is_secret ? S_IRUSR | S_IWUSR : DEFFILEMODE);
		error = fd < 0 ? -errno : 0;
	}
	userfile_give_to_invoker(fd);
	user_act_as_self(producer->user);
	file_close(&fd);
	return error ? say_failure("cannot write to '%s': %s", recorder->path, strerror(-error))
		     : STATUS_OK;
}

/* Without --show, only what adds up over hosts is read, and no CPU is woken for its own sake. */
static int choose_columns(struct meter *meter, struct options *options)
{
	static const char *const keys[] = { "total_w", "pkg_w", "ram_w", "dgpu_w", "device_w" };
	struct column_request *request = &options->column_request;
	bool was_chosen = request->show.count;

	for (size_t i = 0; i < ARRAY_SIZE(keys) && !was_chosen; i++) {
		struct column *column = columns_built_in(&meter->columns, keys[i]);

		if (column_probe(column, &meter->catalogue) == AVAILABLE || !i)
			names_add(&request->show, column->key);
	}
	explain_missing_columns(&meter->columns, &meter->machine, request, &meter->notices);
	return check_column_availability(&meter->columns, request);
}

static int record(struct recorder *recorder, struct session *session)
{
	const struct launcher *launcher = &recorder->node.launcher;
	struct producer *producer = &recorder->live.producer;
	struct provenance *provenance = &producer->run_info.provenance;
	struct utsname system;

	live_init(&recorder->live, session);
	recorder->live.in_place_of_command = (struct callback){ begin, recorder };
	recorder->finish_live = producer->finish;
	recorder->namer =
		(struct consumer){ make_file, .has_enough = true, .takes_terminal = launcher->def };
	producer->finish = finish;
	producer->run_info.job = launcher_describe(launcher);
	uname(&system);
	const char *host = launcher->node ? launcher->node : system.nodename;

	if (launcher->node || !*provenance->host)
		parse_one_line(provenance->host, sizeof(provenance->host), host, strlen(host));
	loop_watch(&session->loop, &recorder->watch);
	int status = outputs_run(producer, &recorder->namer);

	json_decref(producer->run_info.job);
	live_free(&recorder->live);
	return status;
}

/* After a failure it stays while there are ranks, so that they do not each try again. */
static void stand_by(struct recorder *recorder, int status)
{
	say("the job goes on, but this node is not measured");
	release_ranks(recorder, status);
	while (poll(&(struct pollfd){ recorder->watch.fd, POLLIN }, 1,
		    recorder->n_started > recorder->n_ended ? -1 : LATECOMER_NS / NS_PER_MS) > 0 &&
	       take_news(recorder) != EVENT_CHILD_ENDED)
		continue;
}

void node_record(struct node node, struct options *options, int ready_fd)
{
	struct recorder *recorder = ALLOC(struct recorder, 1);
	struct session *session = ALLOC(struct session, 1);

	node.folder_fd = open(node.path.text, O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
	*recorder = (struct recorder){ .node = node,
				       .watch = { -1, POLLIN, take_news, recorder },
				       .folder = options->out_paths.items[0],
				       .ready_fd = ready_fd,
				       .own_cards = launcher_cards(options->sysroot) };
	listen_anew(recorder);
	options->out_paths.items[0] = recorder->path;
	options->format = format_by_name(options->formats, "pwr");
	options->quiet |= node.launcher.rank >= node.launcher.n_local;
	if (options->marks && !options->marks_path)
		options->marks_path = node.marks_path.text;
	int status = session_open(session, options);

	meter_accept_steps(&session->meter);
	/* A recording without power still tells why there is none. */
	if (status == STATUS_OK && choose_columns(&session->meter, options) != STATUS_OK &&
	    options->column_request.require.count)
		status = STATUS_FAILURE;
	if (status == STATUS_OK)
		status = record(recorder, session);
	session_close(session);
	if (recorder->ready_fd >= 0)
		stand_by(recorder, status);
	flock(node.folder_fd, LOCK_EX);
	close_node(recorder);
}
