#include "usage/groups.h"

#include "base/parse.h"
#include "base/units.h"
#include "os/clock.h"

#include <dirent.h>
#include <jansson.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* An engine may write a container's name only after starting it, so it is sought a few times. */
enum { NAME_TRIES = 3, SPARE_ENTRIES = 4096 };

/* A user can put anything where rootless engines keep their files. */
enum { MAX_ENGINE_FILE_BYTES = 16 << 20 };

struct group {
	char name[USAGE_NAME_BYTES];
	int tries_left;
	int64_t next_try_ns;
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
static void visit(struct groups *groups, const char *path, struct names *to_visit)
{
	int fd = root_open(groups->root, CGROUP_DIR "%s", path);
	DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;

	if (!folder) {
		file_close(&fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(folder));) {
		bool is_self = strcmp(entry->d_name, ".") == 0;

		if (is_self && path[0])
			groups_add_cgroup(groups, entry->d_ino, path);
		else if (entry->d_type == DT_DIR && !is_self && strcmp(entry->d_name, "..") != 0)
			*APPEND(to_visit->items, to_visit->count) =
				alloc_format("%s/%s", path, entry->d_name);
	}
	closedir(folder);
}

void groups_walk(struct groups *groups)
{
	struct names to_visit = { 0 };

	lookup_free(&groups->paths, free);
	names_add(&to_visit, "");
	for (size_t i = 0; i < to_visit.count; i++)
		visit(groups, to_visit.items[i], &to_visit);
	names_free(&to_visit);
}

static json_t *load_json(const struct root *root, const char *folder, const char *file)
{
	int fd = root_open(root, "%s/%s", folder, file);
	struct text text = { 0 };
	struct stat status;
	json_t *document = NULL;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
	    status.st_size <= MAX_ENGINE_FILE_BYTES && file_read_all(fd, &text, 0) == 0)
		document = json_loadb(text.bytes, text.length, 0, NULL);
	file_close(&fd);
	text_free(&text);
	return document;
}

static bool take_name(struct container *container, const json_t *string)
{
	const char *name = json_string_value(string);

	if (!name || !*(name += name[0] == '/'))
		return false;
	snprintf(container->name, sizeof(container->name), "%s", name);
	return true;
}

static bool ask_docker(struct container *container, const struct root *root, const char *data)
{
	char *file = alloc_format("docker/containers/%s/config.v2.json", container->id);
	json_t *config = load_json(root, data, file);
	bool found = take_name(container, json_object_get(config, "Name"));

	json_decref(config);
	free(file);
	return found;
}

/* The second list has those that were started with --rm. */
static bool ask_podman(struct container *container, const struct root *root, const char *data)
{
	static const char *const files[] = {
		"containers/storage/overlay-containers/containers.json",
		"containers/storage/overlay-containers/volatile-containers.json",
	};
	bool found = false;

	for (size_t file = 0; file < ARRAY_SIZE(files) && !found; file++) {
		json_t *list = load_json(root, data, files[file]);

		for (size_t i = 0; i < json_array_size(list) && !found; i++) {
			const json_t *entry = json_array_get(list, i);
			const char *id = json_string_value(json_object_get(entry, "id"));

			found = id && strcmp(id, container->id) == 0 &&
				take_name(container,
					  json_array_get(json_object_get(entry, "names"), 0));
		}
		json_decref(list);
	}
	return found;
}

/* The kubelet links each log as POD_NAMESPACE_CONTAINER-ID.log; none of the three has a '_'. */
static bool ask_kubelet(struct container *container, const struct root *root)
{
	struct names logs;
	bool found = false;

	root_list(root, &logs, "", "/var/log/containers");
	for (size_t i = 0; i < logs.count && !found; i++) {
		char *name = logs.items[i], *id = strstr(name, container->id);

		if (!id || id == name)
			continue;
		id[-1] = '\0';
		const char *pod = strsep(&name, "_"), *namespace = strsep(&name, "_");

		found = name;
		if (found)
			snprintf(container->name, sizeof(container->name), "%s/%s/%s", namespace,
				 pod, name);
	}
	names_free(&logs);
	return found;
}

static bool ask_proxmox(struct container *container, const struct root *root)
{
	struct text text = { 0 };
	const char *name = NULL;

	root_read_all(root, &text, "/etc/pve/%s/%s.conf", container->proxmox_folder,
		      container->name);
	for (char *rest = text_string(&text), *line; !name && (line = strsep(&rest, "\n"));)
		name = parse_prefix(parse_trim(line), strcmp(container->proxmox_folder, "lxc") == 0
							      ? "hostname: "
							      : "name: ");
	if (name)
		snprintf(container->name, sizeof(container->name), "%s", name);
	text_free(&text);
	return name;
}

/*
 * Replaces its name with the one that its engine keeps on disk, if there is one. No daemon is
 * asked. A rootless container lies in its user's slice, and its engine's files in that user's home.
 */
static bool container_find_name(struct container *container, const char *path,
				const struct root *root)
{
	char user_data[PATH_MAX];

	if (container->proxmox_folder)
		return ask_proxmox(container, root);
	if (!container->id[0] || ask_kubelet(container, root) ||
	    ask_docker(container, root, "/var/lib") || ask_podman(container, root, "/var/lib"))
		return true;
	const char *uid = parse_prefix(path, "/user.slice/user-");
	const struct passwd *user = uid ? getpwuid((uid_t)strtoul(uid, NULL, 10)) : NULL;

	snprintf(user_data, sizeof(user_data), "%s/.local/share", user ? user->pw_dir : "/root");
	return ask_docker(container, root, user_data) || ask_podman(container, root, user_data);
}

/* Returns false if a better name may turn up later. */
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
	} else if (groups->by == USAGE_BY_CONTAINER && cgroup_container(subject, &container)) {
		is_final = container_find_name(&container, subject, groups->root);
		name = container.name;
	} else if (groups->by == USAGE_BY_CONTAINER) {
		name = "(host)";
	}
	parse_one_line(group->name, sizeof(group->name), name, strlen(name));
	return is_final;
}

const char *groups_name_of(struct groups *groups, const char *subject)
{
	uint64_t key = lookup_key_of(subject, 0);
	struct group *group = lookup_get(&groups->names, key);

	if (!group) {
		group = ALLOC(struct group, 1);
		group->tries_left = NAME_TRIES;
		lookup_put(&groups->names, key, group);
	} else if (!group->tries_left || clock_monotonic_ns() < group->next_try_ns) {
		return group->name;
	}
	group->tries_left = describe(groups, subject, group) ? 0 : group->tries_left - 1;
	group->next_try_ns = clock_monotonic_ns() + NS_PER_S;
	return group->name;
}

const char *groups_name_by_id(struct groups *groups, uint64_t cgroup_id)
{
	const char *path = lookup_get(&groups->paths, cgroup_id);

	return path ? groups_name_of(groups, path) : NULL;
}

/* The effective user id, as ps and top show. It follows the real one. */
static const char *effective_uid(char *status)
{
	char *rest = strstr(status, "\nUid:\t");

	for (int field = 0; field < 2; field++)
		strsep(&rest, "\t");
	return strsep(&rest, "\t");
}

const char *groups_name_by_pid(struct groups *groups, int pid)
{
	bool is_user = groups->by == USAGE_BY_USER;

	if (root_read_all(groups->root, &groups->text, "/proc/%d/%s", pid,
			  is_user ? "status" : "cgroup") < 0)
		return NULL;
	char *text = text_string(&groups->text);
	const char *subject = is_user ? effective_uid(text)
				      : cgroup_of_process(text, groups->by == USAGE_BY_CONTAINER);

	return subject ? groups_name_of(groups, subject) : NULL;
}

void groups_tidy(struct groups *groups)
{
	if (groups->paths.count + groups->names.count < groups->tidy_at + SPARE_ENTRIES)
		return;
	lookup_free(&groups->names, free);
	if (groups->paths.count)
		groups_walk(groups);
	groups->tidy_at = 2 * groups->paths.count;
}
