/* Charges each process with its use of the GPUs, as its DRM devices or NVML tell it. */
#include "usage/chargers.h"

#include "base/parse.h"

#include <limits.h>
#include <stdio.h>

/* A server may have many thousand descriptors, so they are not looked through for each sample. */
#define SEARCH_PERIOD_NS (5 * NS_PER_S)

#define REMEMBER_NS (600 * NS_PER_S)

/* It keeps those ids apart from the ids of DRM clients. */
#define TOLD_BY_NVML (UINT64_C(1) << 63)

struct client {
	int gpu;
	int pid;     /* 0 once that process has closed it */
	char fd[16]; /* "" for one that NVML tells of */
	uint64_t id, use;
	int64_t seen_ns;
};

bool fdinfo_parse(struct drm_client *client, char *text)
{
	uint64_t cycles = 0;
	bool has_id = false;

	*client = (struct drm_client){ 0 };
	for (char *value; (value = strsep(&text, "\n"));) {
		const char *key = strsep(&value, ":");

		if (!value)
			continue;
		if (strcmp(key, "drm-pdev") == 0) {
			snprintf(client->bus, sizeof(client->bus), "%s", parse_trim(value));
		} else if (strcmp(key, "drm-client-id") == 0) {
			has_id = parse_u64(value, &client->id);
		} else if (parse_prefix(key, "drm-cycles-")) {
			cycles += strtoull(value, NULL, 10);
		} else if (parse_prefix(key, "drm-engine-") &&
			   !parse_prefix(key, "drm-engine-capacity-")) {
			client->use += strtoull(value, NULL, 10);
			client->use_is_time = true;
		}
	}
	if (!client->use_is_time)
		client->use = cycles;
	return has_id && client->bus[0];
}

/* Returns the GPU that the descriptor is a client of, or -1. */
static int read_client(struct gpu_clients *clients, int pid, const char *fd, struct drm_client *drm)
{
	struct text *text = &clients->processes->text;

	if (root_read_all(clients->processes->root, text, "/proc/%d/fdinfo/%s", pid, fd) < 0 ||
	    !fdinfo_parse(drm, text_string(text)))
		return -1;
	const struct device **gpu =
		FIND(clients->gpus, clients->n_gpus, !strcmp((*it)->bus, drm->bus));

	return gpu ? (int)(gpu - clients->gpus) : -1;
}

/* A count may fall for a while, and then only what lies above its highest value is new. */
static void charge(struct gpu_clients *clients, struct client *client, const struct drm_client *drm)
{
	struct usage *usage = clients->processes->usage;
	int domain = usage->n_packages + client->gpu;
	double used = rise(client->use, drm->use);

	if (used == 0)
		return;
	struct process *process = processes_get(clients->processes, client->pid);

	client->use = drm->use;
	processes_place(clients->processes, process, 0);
	process->work[domain] += used;
	process->has_used_gpu = true;
	usage->domains[domain].busy_s += drm->use_is_time ? used / NS_PER_S : INFINITY;
}

/* Descriptors are shared, so a client belongs to the first process that is found to have it. */
static struct client *find_or_add(struct gpu_clients *clients, int gpu, uint64_t id)
{
	struct client *known = FIND(clients->items, clients->count, it->gpu == gpu && it->id == id);

	if (known)
		return known;
	PUSH(clients->items, clients->count, (struct client){ .gpu = gpu, .id = id });
	return &clients->items[clients->count - 1];
}

/*
 * Reading a client wakes some cards, so its card is found by the device's name first. Where that
 * cannot be told, it may be any. Sets `is_put_off` if the card is only left alone for now.
 */
static bool may_read(const struct gpu_clients *clients, const char *node, bool *is_put_off)
{
	char link[PATH_MAX];

	root_read_link(clients->processes->root, link, sizeof(link), "/sys/class/drm/%s/device",
		       node);
	bool is_ours = FIND(clients->gpus, clients->n_gpus, !link[0] || strstr(link, (*it)->bus));
	bool is_left_alone = FIND(clients->gpus, clients->n_gpus,
				  (*it)->is_left_alone && (!link[0] || strstr(link, (*it)->bus)));

	*is_put_off |= is_left_alone;
	return is_ours && !is_left_alone;
}

/* What a client had used before the run counts for nothing, however late it can first be read. */
static void search(struct gpu_clients *clients, struct process *process)
{
	int pid = process->pid;
	bool is_put_off = false;
	const struct root *root = clients->processes->root;
	struct drm_client drm;
	char target[32];

	FOR_EACH_IN_FOLDER(fd, root, "", "/proc/%d/fd", pid) {
		root_read_link(root, target, sizeof(target), "/proc/%d/fd/%s", pid, fd);
		const char *node = parse_prefix(target, "/dev/dri/");
		int gpu = node && may_read(clients, node, &is_put_off)
				  ? read_client(clients, pid, fd, &drm)
				  : -1;
		struct client *client = gpu >= 0 ? find_or_add(clients, gpu, drm.id) : NULL;

		if (!client || client->pid)
			continue;
		client->pid = pid;
		strncpy(client->fd, fd, sizeof(client->fd) - 1);
		if (process->has_older_gpu_use)
			client->use = drm.use;
		charge(clients, client, &drm);
	}
	process->may_have_opened_gpu = is_put_off;
	process->has_older_gpu_use =
		is_put_off && (process->has_older_gpu_use || !clients->has_begun);
}

static void read_told(struct gpu_clients *clients, int gpu)
{
	const struct gpu_users *users = &clients->gpus[gpu]->users;

	for (EACH(user, users->items, ARRAY_SIZE(users->items))) {
		if (!user->pid)
			continue;
		struct client *client = find_or_add(clients, gpu, user->serial | TOLD_BY_NVML);

		client->pid = user->pid;
		charge(clients, client, &(struct drm_client){ .use = user->use });
	}
}

/* One that its process has closed may live on in another, so its count is kept for a while. */
static void read_known(struct gpu_clients *clients, int64_t now_ns)
{
	struct drm_client drm = { 0 };
	size_t kept = 0;

	for (EACH(client, clients->items, clients->count)) {
		if (client->pid)
			client->seen_ns = now_ns;
		if (client->pid && !(client->fd[0] && clients->gpus[client->gpu]->is_left_alone)) {
			if (client->fd[0] &&
			    read_client(clients, client->pid, client->fd, &drm) == client->gpu &&
			    drm.id == client->id)
				charge(clients, client, &drm);
			else
				client->pid = 0;
		}
		if (now_ns - client->seen_ns < REMEMBER_NS)
			clients->items[kept++] = *client;
	}
	clients->count = kept;
}

/* A process that has not run has opened nothing. */
void gpu_clients_cut(struct gpu_clients *clients, int64_t now_ns)
{
	struct processes *processes = clients->processes;

	read_known(clients, now_ns);
	for (size_t gpu = 0; gpu < clients->n_gpus && !processes->is_in_a_namespace; gpu++)
		read_told(clients, (int)gpu);
	for (size_t i = 0; i < processes->count && clients->has_drm; i++) {
		struct process *process = processes->all[i];

		process->may_have_opened_gpu |= process->cpu_s > 0 || !clients->has_begun;
		if (process->has_exited || !process->may_have_opened_gpu ||
		    now_ns < process->gpu_search_due_ns)
			continue;
		search(clients, process);
		process->gpu_search_due_ns = clients->has_begun ? now_ns + SEARCH_PERIOD_NS : 0;
	}
	clients->has_begun = true;
}
