/*
 * Charges each cgroup with the CPU time that the kernel keeps for it, which costs a switch nothing.
 * A group's count includes the groups below it, even those that have been removed.
 */
#include "usage/chargers.h"

#include "base/parse.h"

#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Each count is rounded by itself, so a group's may be a little above its children's sum. */
#define ROUNDING_S 1e-4

/* A CPU's busy time may lag behind its groups' by a tick of /proc/stat. */
#define LAG_S 0.01

/* A group that may run anywhere is asked again once it is twice as old, or after this. */
#define LONGEST_UNPLACED_NS (60 * NS_PER_S)

/* One that has just got a process is asked even between samples, since it may not live to one. */
#define FIRST_ASKED_NS (5 * NS_PER_MS)
#define YOUNG_NS (15 * NS_PER_S)

/* Watches come out of an allowance that the user's other programs need too. */
enum { MOST_WATCHED = 1024, ANY_PACKAGE = -1, NOT_KNOWN = -2 };

struct hierarchy {
	const char *folder, *mark;   /* a file that shows it to be there */
	const char *spoiler;         /* one that shows that it does not tell all */
	unsigned serves;             /* bits of enum usage_by */
	const char *threads, *times; /* each group's files */
	const char *label;           /* before the count of time */
	double unit_s;
};

enum { UNITS = 1 << USAGE_BY_UNIT | 1 << USAGE_BY_CGROUP };
enum { CONTAINERS = 1 << USAGE_BY_CONTAINER | 1 << USAGE_BY_POD | 1 << USAGE_BY_NAMESPACE };

/*
 * Only a container's part of a hierarchy has cgroup.events at its top. Beside version 1, systemd
 * keeps its units in version 2 too. Containers are then in cpuacct, but Slurm's jobs need not be.
 */
static const struct hierarchy hierarchies[] = {
	{ CGROUP_DIR, "cgroup.controllers", "cgroup.events", UNITS | CONTAINERS, "cgroup.threads",
	  "cpu.stat", "usage_usec ", 1e-6 },
	{ CGROUP_DIR "/unified", "cgroup.controllers", "cgroup.events", UNITS, "cgroup.threads",
	  "cpu.stat", "usage_usec ", 1e-6 },
	{ CGROUP_DIR "/cpuacct", "release_agent", "../freezer/slurm", CONTAINERS, "tasks",
	  "cpuacct.usage", "", 1e-9 },
};

struct account {
	char *path;                               /* "" for the root */
	struct account *parent;                   /* it comes earlier in the list */
	double used_s;                            /* with those below it, when it was last read */
	double charged_s;                         /* of that, to it or to those */
	int package;                              /* that its threads are confined to */
	int64_t stirred_ns, place_due_ns;         /* the latter is 0 if it must be asked at once */
	int times_fd, folder_watch, events_watch; /* it keeps these only if it is watched */
	bool is_listed, is_gone, is_young;
	bool is_due, has_run, was_moved; /* in this look; the last by a write to a cpuset */
	char *heir; /* the name of the groups below it that have gone since it was read */
	int heirs_package;
};

struct accounts {
	const struct hierarchy *hierarchy;
	struct processes *processes;
	int inotify_fd, timer_fd, epoll_fd;
	struct account **all;
	size_t count;
	bool finds_processes, has_begun;
};

const struct hierarchy *accounts_find(const struct root *root, enum usage_by by)
{
	return FIND_ROW(hierarchies, it->serves & 1 << by &&
					     root_exists(root, "%s/%s", it->folder, it->mark) &&
					     !root_exists(root, "%s/%s", it->folder, it->spoiler));
}

/* It is empty if the file cannot be read. */
static char *read_file(struct accounts *accounts, const struct account *account, const char *file)
{
	root_read_all(accounts->processes->root, &accounts->processes->text, "%s%s/%s",
		      accounts->hierarchy->folder, account->path, file);
	return text_string(&accounts->processes->text);
}

/* access() ignores capabilities: the service must not publish what its user may not read. */
static bool may_read(const struct accounts *accounts, const struct account *account,
		     const char *file, char path[PATH_MAX])
{
	const char *sysroot = accounts->processes->root->sysroot;

	return snprintf(path, PATH_MAX, "%s%s%s/%s", sysroot ? sysroot : "",
			accounts->hierarchy->folder, account->path, file) < PATH_MAX &&
	       access(path, R_OK) == 0;
}

static int watch(struct accounts *accounts, const struct account *account, const char *file,
		 uint32_t events)
{
	char path[PATH_MAX];

	return accounts->count <= MOST_WATCHED && may_read(accounts, account, file, path)
		       ? inotify_add_watch(accounts->inotify_fd, path, events)
		       : -1;
}

static struct account *add_account(struct accounts *accounts, struct account *parent,
				   const char *name)
{
	struct account *account = ALLOC(struct account, 1);

	*account = (struct account){ parent ? alloc_format("%s/%s", parent->path, name)
					    : alloc_string(""),
				     parent,
				     .package = parent ? NOT_KNOWN : ANY_PACKAGE,
				     .stirred_ns = clock_monotonic_ns(),
				     .times_fd = -1,
				     .is_due = true };
	*APPEND(accounts->all, accounts->count) = account;
	account->folder_watch =
		watch(accounts, account, "", IN_CREATE | IN_DELETE | IN_CLOSE_WRITE);
	account->events_watch = watch(accounts, account, "cgroup.events", IN_MODIFY);
	return account;
}

static void free_account(struct account *account)
{
	file_close(&account->times_fd);
	free(account->path);
	free(account->heir);
	free(account);
}

static struct account *find_child(struct accounts *accounts, struct account *parent,
				  const char *name)
{
	size_t name_at = strlen(parent->path) + 1;
	struct account **found = FIND(accounts->all, accounts->count,
				      (*it)->parent == parent && !(*it)->is_gone &&
					      !strcmp((*it)->path + name_at, name));

	return found ? *found : NULL;
}

/* Once it has been listed, its watch tells of new children. */
static void read_account(struct accounts *accounts, struct account *account)
{
	const struct hierarchy *hierarchy = accounts->hierarchy;
	char path[PATH_MAX], line[64];

	if (account->parent) {
		if (account->times_fd < 0 && may_read(accounts, account, hierarchy->times, path))
			account->times_fd =
				root_open(accounts->processes->root, "%s%s/%s", hierarchy->folder,
					  account->path, hierarchy->times);
		file_read_line(account->times_fd, line, sizeof(line));
		if (account->folder_watch < 0)
			file_close(&account->times_fd);
		const char *count = parse_prefix(line, hierarchy->label);
		double used_s = count ? (double)strtoull(count, NULL, 10) * hierarchy->unit_s : 0;

		account->is_gone = !count || !*count;
		if (used_s < account->used_s) /* another has taken its name unseen */
			account->charged_s = 0;
		account->has_run = used_s != account->used_s;
		account->used_s = used_s;
	}
	if (account->is_listed || (account->folder_watch < 0 &&
				   !(account->has_run && may_read(accounts, account, "", path))))
		return;
	account->is_listed = account->folder_watch >= 0;
	FOR_EACH_IN_FOLDER(name, accounts->processes->root, ONLY_FOLDERS, "%s%s", hierarchy->folder,
			   account->path)
		if (!find_child(accounts, account, name))
			add_account(accounts, account, name);
}

/* Adds those CPUs to where a group may run. */
static void allow(const struct processes *processes, const struct cpuset *cpus, int *package)
{
	FOR_EACH_IN_CPUSET(number, cpus) {
		int cpu = processes->topology->index_of[number];
		int own = cpu < 0 ? *package : processes_package_of(processes, cpu);

		*package = *package == NOT_KNOWN || *package == own ? own : ANY_PACKAGE;
	}
}

/* The kernel does not say where a group ran, only where it may. NOT_KNOWN if it has no threads. */
static int ask_threads(struct accounts *accounts, struct account *account)
{
	int64_t now_ns = clock_monotonic_ns(), age_ns = now_ns - account->stirred_ns;
	char *threads = read_file(accounts, account, accounts->hierarchy->threads);
	int package = NOT_KNOWN;
	struct cpuset cpus = { 0 };

	for (pid_t tid; !accounts->processes->root->sysroot && package != ANY_PACKAGE &&
			(tid = (pid_t)strtol(threads, &threads, 10));)
		if (sched_getaffinity(tid, sizeof(cpus), (cpu_set_t *)&cpus) == 0)
			allow(accounts->processes, &cpus, &package);
	account->is_young &= package != NOT_KNOWN && age_ns < YOUNG_NS;
	account->place_due_ns = now_ns + MIN(MAX(age_ns, FIRST_ASKED_NS), LONGEST_UNPLACED_NS);
	return package;
}

/* Returns the package of its time since it was last placed. One that has moved unseen has none. */
static int place(struct accounts *accounts, struct account *account)
{
	int before = account->package;
	struct cpuset cpus;

	if (before == ANY_PACKAGE && clock_monotonic_ns() < account->place_due_ns)
		return before;
	int package = ask_threads(accounts, account);
	bool is_empty = package == NOT_KNOWN;

	if (is_empty &&
	    cpuset_parse_list(&cpus, read_file(accounts, account, "cpuset.cpus.effective")) >= 0)
		allow(accounts->processes, &cpus, &package);
	account->package = package = MAX(package, ANY_PACKAGE);
	if (before == NOT_KNOWN || before == package)
		return package;
	return account->was_moved || (is_empty && package == ANY_PACKAGE) ? before : ANY_PACKAGE;
}

static const char *name_of(struct accounts *accounts, const struct account *account)
{
	return groups_name_of(&accounts->processes->groups, account->parent ? account->path : "/");
}

/* What a group without threads has used beyond its children is theirs that have gone. */
static void charge(struct accounts *accounts, struct account *account)
{
	struct usage *usage = accounts->processes->usage;
	double seconds = account->used_s - account->charged_s;
	int before = account->package, package = ANY_PACKAGE;

	if (account->parent && usage->n_packages > 1 &&
	    (seconds >= ROUNDING_S || !account->place_due_ns))
		package = place(accounts, account);
	if (seconds < ROUNDING_S)
		return;
	for (struct account *holder = account; holder; holder = holder->parent)
		holder->charged_s += seconds;
	if (!accounts->has_begun)
		return;
	bool is_inherited = account->heir && account->parent &&
			    !*read_file(accounts, account, accounts->hierarchy->threads);
	const char *name = is_inherited ? account->heir : name_of(accounts, account);
	struct usage_row *row = usage_row(usage, name[0] ? USAGE_PROCESS : USAGE_UNKNOWN, 0,
					  name[0] ? name : UNSEEN_NAME);

	row->cpu_s += seconds;
	package = is_inherited ? account->heirs_package : package;
	if (package >= 0 && (is_inherited || account->package != before))
		row->shares[package].presumed_s += seconds;
	else if (package >= 0)
		row->shares[package].work += seconds;
	if (!accounts->finds_processes)
		return;
	char *pids = read_file(accounts, account, "cgroup.procs");

	for (int pid; (pid = (int)strtol(pids, &pids, 10)) > 0;)
		processes_get(accounts->processes, pid)->may_have_opened_gpu = true;
}

/* Its watches may be on a later group of its name, which must get new ones. */
static void bury(const struct accounts *accounts, struct account *account)
{
	account->is_gone = true;
	inotify_rm_watch(accounts->inotify_fd, account->folder_watch);
	inotify_rm_watch(accounts->inotify_fd, account->events_watch);
}

/* Where groups of several names have gone, the heir is "". */
static void bequeath(struct accounts *accounts, struct account *account)
{
	const char *name = account->heir ? account->heir : name_of(accounts, account);
	char **heir = &account->parent->heir;
	int package = account->heir ? account->heirs_package : account->package;

	account->parent->heirs_package =
		!*heir || account->parent->heirs_package == package ? package : ANY_PACKAGE;
	if (!*heir)
		*heir = alloc_string(name);
	else if (strcmp(*heir, name) != 0)
		**heir = '\0';
	bury(accounts, account);
}

/* Reads those that are due, and the children of those that have run; then charges from below. */
static void look(struct accounts *accounts)
{
	size_t kept = 1; /* the root never goes */
	int64_t now_ns = clock_monotonic_ns(), due_ns = 0;

	for (size_t i = 0; i < accounts->count; i++) {
		struct account *account = accounts->all[i], *parent = account->parent;

		account->is_gone |= parent && parent->is_gone;
		account->was_moved |= parent && parent->was_moved;
		/* It is charged only if it has moved, since it may not have its name yet. */
		if (account->was_moved || (account->is_young && now_ns >= account->place_due_ns &&
					   ask_threads(accounts, account) != account->package)) {
			account->is_due = true;
			account->place_due_ns = 0;
		}
		account->is_due |= parent && parent->has_run;
		if (account->is_due && !account->is_gone)
			read_account(accounts, account);
	}
	for (size_t i = accounts->count; i--;) {
		struct account *account = accounts->all[i];

		if (account->parent && account->is_gone) {
			bequeath(accounts, account);
		} else if (account->is_due) {
			charge(accounts, account);
			free(account->heir);
			account->heir = NULL;
		}
		account->is_due = account->has_run = account->was_moved = false;
		if (account->is_young && !account->is_gone &&
		    (!due_ns || account->place_due_ns < due_ns))
			due_ns = account->place_due_ns;
	}
	timerfd_settime(accounts->timer_fd, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = to_timespec(due_ns) }, NULL);
	for (size_t i = kept; i < accounts->count; i++)
		if (accounts->all[i]->is_gone)
			free_account(accounts->all[i]);
		else
			accounts->all[kept++] = accounts->all[i];
	accounts->count = kept;
}

struct accounts *accounts_open(struct processes *processes, bool finds_processes, int *fd)
{
	struct accounts *accounts = ALLOC(struct accounts, 1);

	*accounts = (struct accounts){ accounts_find(processes->root, processes->groups.by),
				       processes,
				       inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
				       timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
				       epoll_create1(EPOLL_CLOEXEC),
				       .finds_processes = finds_processes };
	*fd = accounts->epoll_fd;
	epoll_ctl(*fd, EPOLL_CTL_ADD, accounts->inotify_fd, &(struct epoll_event){ EPOLLIN });
	epoll_ctl(*fd, EPOLL_CTL_ADD, accounts->timer_fd, &(struct epoll_event){ EPOLLIN });
	add_account(accounts, NULL, "");
	return accounts;
}

void accounts_close(struct accounts *accounts)
{
	if (!accounts)
		return;
	while (accounts->count)
		free_account(accounts->all[--accounts->count]);
	file_close(&accounts->inotify_fd);
	file_close(&accounts->timer_fd);
	file_close(&accounts->epoll_fd);
	free(accounts->all);
	free(accounts);
}

static void stir(const struct accounts *accounts, struct account *account)
{
	account->is_young = accounts->processes->usage->n_packages > 1;
	account->stirred_ns = clock_monotonic_ns();
	account->place_due_ns = 0;
}

/* A group is read as it empties, in case it is then removed, and its parent once it has been. */
static void take_event(struct accounts *accounts, const struct inotify_event *event)
{
	for (size_t i = 0; event->mask & IN_Q_OVERFLOW && i < accounts->count; i++)
		accounts->all[i]->is_listed = false;
	struct account **found =
		FIND(accounts->all, accounts->count,
		     (*it)->folder_watch == event->wd || (*it)->events_watch == event->wd);

	if (!found || event->wd < 0)
		return;
	struct account *account = *found;
	struct account *child =
		event->mask & IN_ISDIR ? find_child(accounts, account, event->name) : NULL;

	if (!child && event->mask & IN_ISDIR && event->mask & IN_CREATE)
		stir(accounts, add_account(accounts, account, event->name));
	if (child && event->mask & IN_DELETE)
		bury(accounts, child);
	if (!account->parent)
		return;
	account->is_due |= event->mask & (IN_DELETE | IN_MODIFY);
	account->was_moved |=
		event->len && event->mask & IN_CLOSE_WRITE && !strcmp(event->name, "cpuset.cpus");
	if (event->mask & IN_MODIFY)
		stir(accounts, account);
}

void accounts_drain(struct accounts *accounts)
{
	_Alignas(struct inotify_event) char bytes[4096];

	for (ssize_t length; (length = read(accounts->inotify_fd, bytes, sizeof(bytes))) > 0;)
		for (const struct inotify_event *event = (void *)bytes;
		     (char *)event < bytes + length;
		     event = (const void *)(event->name + event->len))
			take_event(accounts, event);
	look(accounts);
}

/*
 * Time that is presumed on a package counts there as far as the confined have left room for it.
 * Time that may have run anywhere is spread over what then remains of each.
 */
static void spread(struct usage *usage)
{
	double *left_s FREED = ALLOC(double, usage->n_packages), all_left_s = 0;

	for (int package = 0; package < usage->n_packages; package++) {
		double room_s = usage->domains[package].busy_s, presumed_s = 0;

		for (EACH(row, usage->rows, usage->count)) {
			room_s -= (*row)->shares[package].work;
			presumed_s += (*row)->shares[package].presumed_s;
		}
		for (EACH(row, usage->rows, usage->count))
			if (room_s > 0)
				(*row)->shares[package].work += (*row)->shares[package].presumed_s *
								fmin(room_s / presumed_s, 1);
		all_left_s += left_s[package] = fmax(room_s - presumed_s, 0);
	}
	for (size_t i = 0; i < usage->count; i++) {
		struct share *shares = usage->rows[i]->shares;
		double free_s = usage->rows[i]->cpu_s;

		for (int package = 0; package < usage->n_packages; package++)
			free_s -= shares[package].work;
		for (int package = 0; package < usage->n_packages && free_s > 0; package++)
			shares[package].work +=
				free_s * (all_left_s > 0 ? left_s[package] / all_left_s
							 : 1.0 / usage->n_packages);
	}
}

/* The root's own count is only sampled by the tick, so the CPUs' busy time stands in for it. */
void accounts_cut(struct accounts *accounts)
{
	struct usage *usage = accounts->processes->usage;
	struct account *root = accounts->all[0];
	bool may_lag = accounts->has_begun && !usage->domains->has_a_gap;
	double lag_s = may_lag * LAG_S * accounts->processes->topology->count[SCOPE_CPU];

	for (int package = 0; accounts->has_begun && package < usage->n_packages; package++)
		root->used_s += usage->domains[package].busy_s;
	root->is_due = root->has_run = true;
	accounts_drain(accounts);
	root->used_s = fmax(root->used_s, root->charged_s - lag_s);
	spread(usage);
	accounts->processes->has_missed_news = accounts->has_begun = true;
}
