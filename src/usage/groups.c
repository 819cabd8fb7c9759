#include "usage/groups.h"

#include "base/parse.h"
#include "os/clock.h"
#include "text/json.h"
#include "text/phrase.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#define KUBELET_LINKS "/var/log/containers"

/* An engine may write a name only after the start, so it is sought at doubling ages from this. */
#define FIRST_RETRY_NS (20 * NS_PER_MS)

enum { SPARE_ENTRIES = 4096 };

/* A user can put anything where rootless engines keep their files. */
enum { MAX_ENGINE_FILE_BYTES = 16 << 20 };

struct group {
	char name[USAGE_NAME_BYTES];
	int64_t found_ns, next_try_ns;
};

void groups_free(struct groups *groups)
{
	lookup_free(&groups->paths, free);
	lookup_free(&groups->names, free);
	text_free(&groups->text);
}

void groups_add_cgroup(struct groups *groups, uint64_t id, const char *path)
{
	free(lookup_put(&groups->paths, id, alloc_string(path)));
}

/*
 * A cgroup's id is the inode number of its folder. The root's is left out, since it says nothing:
 * perf gives it for every task until some controller has been enabled, as systemd does at boot.
 */
void groups_walk(struct groups *groups)
{
	struct names paths FREED_BY(names_free) = { 0 };
	struct stat status;

	lookup_free(&groups->paths, free);
	names_add(&paths, "");
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		int fd FREED_BY(file_close) = root_open(groups->root, CGROUP_DIR "%s", path);

		if (i && fstat(fd, &status) == 0)
			groups_add_cgroup(groups, status.st_ino, path);
		FOR_EACH_IN_FOLDER(name, groups->root, ONLY_FOLDERS, CGROUP_DIR "%s", path)
			PUSH(paths.items, paths.count, alloc_format("%s/%s", path, name));
	}
}

static json_t *load_json(const struct root *root, const char *folder, const char *file)
{
	int fd FREED_BY(file_close) = root_open(root, "%s/%s", folder, file);
	struct text text FREED_BY(text_free) = { 0 };
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size <= 0 ||
	    status.st_size > MAX_ENGINE_FILE_BYTES || file_read_all(fd, &text, 0) < 0)
		return NULL;
	return json_loadb(text.bytes, text.length, 0, NULL);
}

static bool take_name(struct container *container, const json_t *string)
{
	const char *name = json_string_value(string);

	return name && container_name(container, "", name + (name[0] == '/'));
}

/* Podman's second list has those that were started with --rm. */
static bool ask_engines(struct container *container, const struct root *root, const char *data)
{
	static const char *const podman_lists[] = {
		"containers/storage/overlay-containers/containers.json",
		"containers/storage/overlay-containers/volatile-containers.json",
	};
	char *file FREED = alloc_format("docker/containers/%s/config.v2.json", container->id);
	json_auto_t *docker = load_json(root, data, file);

	if (take_name(container, json_object_get(docker, "Name")))
		return true;
	for (EACH(podman, podman_lists, ARRAY_SIZE(podman_lists))) {
		json_auto_t *list = load_json(root, data, *podman);

		FOR_EACH_ENTRY(entry, list) {
			const char *id = json_string_value(json_object_get(entry, "id"));
			const json_t *names = json_object_get(entry, "names");

			if (id && strcmp(id, container->id) == 0)
				return take_name(container, json_array_get(names, 0));
		}
	}
	return false;
}

/* It has as much of NAMESPACE/POD/CONTAINER as `by` tells apart. The last may be NULL. */
static bool name_pod(char name[USAGE_NAME_BYTES], enum usage_by by, const char *namespace,
		     const char *pod, const char *container)
{
	struct phrase raw = by == USAGE_BY_NAMESPACE ? phrase("%s", namespace)
			    : by == USAGE_BY_POD || !container
				    ? phrase("%s/%s", namespace, pod)
				    : phrase("%s/%s/%s", namespace, pod, container);

	parse_one_line(name, USAGE_NAME_BYTES, raw.text, strlen(raw.text));
	return true;
}

/* The kubelet links each log as POD_NAMESPACE_CONTAINER-ID.log; none of the three has a '_'. A long
 * name is cut, and so is its id. Unless `id` is NULL, the link must be of that one. */
static bool name_by_link(char name[USAGE_NAME_BYTES], enum usage_by by, char *link, const char *id)
{
	const char *pod = strsep(&link, "_"), *namespace = strsep(&link, "_");
	char *dash = link ? strrchr(link, '-') : NULL;
	size_t n_digits = dash ? strspn(dash + 1, "0123456789abcdef") : 0;

	if (n_digits < SHORT_ID_DIGITS || (id && strncmp(dash + 1, id, n_digits) != 0))
		return false;
	*dash = '\0';
	return name_pod(name, by, namespace, pod, link);
}

/* A sandbox has no link, nor has a container at first. The pod has NAMESPACE_POD_UID throughout. */
static bool ask_for_pod(char name[USAGE_NAME_BYTES], const char *uid, const struct groups *groups)
{
	FOR_EACH_IN_FOLDER(folder, groups->root, "", "/var/log/pods") {
		const char *namespace = strsep(&folder, "_"), *pod = strsep(&folder, "_");

		if (folder && strcmp(folder, uid) == 0)
			return name_pod(name, groups->by, namespace, pod, NULL);
	}
	return false;
}

static bool ask_proxmox(struct container *container, const struct root *root)
{
	const char *key = strcmp(container->proxmox_folder, "lxc") == 0 ? "hostname: " : "name: ";
	struct text text FREED_BY(text_free) = { 0 };
	const char *name = NULL;

	root_read_all(root, &text, "/etc/pve/%s/%s.conf", container->proxmox_folder,
		      container->name);
	for (char *rest = text_string(&text), *line; !name && (line = strsep(&rest, "\n"));)
		name = parse_prefix(parse_trim(line), key);
	return name && container_name(container, "", name);
}

/*
 * Replaces its name with the one that its engine keeps on disk, if there is one. No daemon is
 * asked. A rootless container lies in its user's slice, and its engine's files in that user's home.
 */
static bool container_find_name(struct container *container, const char *path,
				const struct root *root)
{
	if (container->proxmox_folder)
		return ask_proxmox(container, root);
	if (!container->id[0] || ask_engines(container, root, "/var/lib"))
		return true;
	const char *uid = parse_prefix(path, "/user.slice/user-");
	const struct passwd *user = uid ? getpwuid((uid_t)strtoul(uid, NULL, 10)) : NULL;
	char *data FREED = alloc_format("%s/.local/share", user ? user->pw_dir : "/root");

	return ask_engines(container, root, data);
}

/* Both return false if a better name may turn up later. */
static bool describe_container(const struct groups *groups, const char *path,
			       struct container *container)
{
	bool by_container = groups->by == USAGE_BY_CONTAINER;
	bool is_in_one = cgroup_container(path, container);
	char uid[POD_UID_BYTES];
	bool is_in_pod = cgroup_pod(path, uid);

	if (container->id[0])
		FOR_EACH_IN_FOLDER(link, groups->root, "", KUBELET_LINKS)
			if (name_by_link(container->name, groups->by, link, container->id))
				return true;
	if (is_in_pod && ask_for_pod(container->name, uid, groups))
		return !by_container || !container->id[0];
	if (is_in_one && by_container)
		return container_find_name(container, path, groups->root);
	container_name(container, "",
		       by_container ? "(host)"
		       : is_in_pod  ? "(unnamed pod)"
				    : "(no pod)");
	return !is_in_pod && !container->id[0];
}

static bool describe(const struct groups *groups, const char *subject, struct group *group)
{
	struct container container;
	const char *name = subject;
	bool is_final = true;

	if (groups->by == USAGE_BY_USER) {
		const struct passwd *user = getpwuid((uid_t)strtoul(subject, NULL, 10));

		name = user ? user->pw_name : subject;
	} else if (groups->by == USAGE_BY_UNIT) {
		name = cgroup_unit(subject, container.name) ? container.name : "(no unit)";
	} else if (usage_names_pods(groups->by)) {
		is_final = describe_container(groups, subject, &container);
		name = container.name;
	}
	if (is_final || !group->name[0])
		COPY_LINE(group->name, name);
	return is_final;
}

const char *groups_name_of(struct groups *groups, const char *subject)
{
	uint64_t key = text_hash(subject, 0);
	struct group *group = lookup_get(&groups->names, key);
	int64_t now_ns = clock_monotonic_ns();

	if (!group) {
		group = ALLOC(struct group, 1);
		group->found_ns = now_ns;
		lookup_put(&groups->names, key, group);
	}
	if (now_ns >= group->next_try_ns)
		group->next_try_ns =
			describe(groups, subject, group)
				? INT64_MAX
				: now_ns + MAX(now_ns - group->found_ns, FIRST_RETRY_NS);
	return group->name;
}

const char *groups_name_by_pid(struct groups *groups, int pid)
{
	bool is_user = groups->by == USAGE_BY_USER;

	if (root_read_all(groups->root, &groups->text, "/proc/%d/%s", pid,
			  is_user ? "status" : "cgroup") < 0)
		return NULL;
	char *text = text_string(&groups->text), *ids = strstr(text, "\nUid:\t"), uid[16];
	/* The effective user id, as ps and top show, follows the real one. */
	const char *subject = !is_user ? cgroup_of_process(text, usage_names_pods(groups->by))
			      : ids && sscanf(ids, "%*s %*s %15s", uid) == 1 ? uid
									     : NULL;

	return subject ? groups_name_of(groups, subject) : NULL;
}

void groups_cut(struct groups *groups, struct usage *usage)
{
	char name[USAGE_NAME_BYTES];

	if (usage_names_pods(groups->by))
		FOR_EACH_IN_FOLDER(link, groups->root, "", KUBELET_LINKS)
			if (name_by_link(name, groups->by, link, NULL))
				usage_row(usage, USAGE_PROCESS, 0, name);
	if (groups->paths.count + groups->names.count < groups->tidy_at + SPARE_ENTRIES)
		return;
	lookup_free(&groups->names, free);
	if (groups->paths.count)
		groups_walk(groups);
	groups->tidy_at = 2 * groups->paths.count;
}
