#include "who/names/containers.h"

#include "base/parse.h"

#include <jansson.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

/* A user can put anything where rootless engines keep their files. */
enum { MAX_ENGINE_FILE_BYTES = 16 << 20 };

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

/* The kubelet links each log as POD_NAMESPACE_CONTAINER-ID.log; none of the three may hold a '_'.
 */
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

	root_read_all(root, &text, "/etc/pve/lxc/%u.conf", container->proxmox_number);
	for (char *rest = text_string(&text), *line; !name && (line = strsep(&rest, "\n"));)
		name = parse_prefix(parse_trim(line), "hostname: ");
	if (name)
		snprintf(container->name, sizeof(container->name), "%s", name);
	text_free(&text);
	return name;
}

/* A rootless container lies in its user's slice, and its engine's files in that user's home. */
static void find_data_folder(char data[PATH_MAX], const char *path)
{
	const char *uid = parse_prefix(path, "/user.slice/user-");
	const struct passwd *user = uid ? getpwuid((uid_t)strtoul(uid, NULL, 10)) : NULL;

	snprintf(data, PATH_MAX, "%s/.local/share", user ? user->pw_dir : "/root");
}

bool container_find_name(struct container *container, const char *path, const struct root *root)
{
	char user_data[PATH_MAX];

	if (container->proxmox_number)
		return ask_proxmox(container, root);
	if (!container->id[0] || ask_kubelet(container, root) ||
	    ask_docker(container, root, "/var/lib") || ask_podman(container, root, "/var/lib"))
		return true;
	find_data_folder(user_data, path);
	return ask_docker(container, root, user_data) || ask_podman(container, root, user_data);
}
