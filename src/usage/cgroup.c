/* What a cgroup's path tells of the unit, pod and container that it belongs to. No I/O. */
#include "usage/groups.h"

#include "base/alloc.h"
#include "base/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

enum { SHORT_ID_DIGITS = 12 };

/* Under cgroup v1 units show only in systemd's hierarchy, and jobs and containers may not show
 * there. */
const char *cgroup_of_process(char *text, bool seeks_container)
{
	struct container container;
	const char *best = NULL;
	int best_rank = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		char *controllers = strchr(line, ':');
		char *path = controllers ? strchr(controllers + 1, ':') : NULL;

		if (!path)
			continue;
		path++;
		int rank = strcmp(path, "/") == 0                        ? 1
			   : parse_prefix(path, "/slurm")                ? 5
			   : parse_prefix(controllers, ":name=systemd:") ? 4
			   : parse_prefix(controllers, "::")             ? 3
									 : 2;

		if (seeks_container && cgroup_container(path, &container))
			rank += 5;
		if (rank > best_rank) {
			best = path;
			best_rank = rank;
		}
	}
	return best;
}

/* Copies the path's next folder name. Returns what follows it, or NULL if there is none. */
static const char *next_part(const char *path, char part[USAGE_NAME_BYTES])
{
	path += strspn(path, "/");
	size_t length = strcspn(path, "/");

	snprintf(part, USAGE_NAME_BYTES, "%.*s", (int)length, path);
	return length ? path + length : NULL;
}

static char *find_suffix(char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);
	char *at = length > suffix_length ? string + length - suffix_length : NULL;

	return at && strcmp(at, suffix) == 0 ? at : NULL;
}

static bool cut_suffix(char *string, const char *suffix)
{
	char *at = find_suffix(string, suffix);

	if (at)
		*at = '\0';
	return at;
}

/* The outermost unit, since a container's own are not the host's; but a user's manager has more. */
bool cgroup_unit(const char *path, char unit[USAGE_NAME_BYTES])
{
	static const char *const types[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	char part[USAGE_NAME_BYTES];

	unit[0] = '\0';
	while ((!unit[0] || parse_prefix(unit, "user@")) && (path = next_part(path, part)))
		for (size_t i = 0; i < ARRAY_SIZE(types); i++)
			if (find_suffix(part, types[i]) &&
			    !(unit[0] && !strcmp(part, "init.scope")))
				memcpy(unit, part, sizeof(part));
	return unit[0];
}

/* "podUID", or "kubepods-podUID.slice" with '_' for '-'. A static pod's has only 32 digits. */
bool cgroup_pod(const char *path, char uid[POD_UID_BYTES])
{
	while ((path = strstr(path, "pod"))) {
		size_t length = strspn(path += strlen("pod"), DIGITS "abcdef-_");

		if (length != 32 && length != POD_UID_BYTES - 1)
			continue;
		for (uid[length] = '\0'; length--;)
			uid[length] = (char)(path[length] == '_' ? '-' : path[length]);
		return true;
	}
	return false;
}

/* Undoes systemd's \xNN, in place. */
static void unescape(char *name)
{
	char *to = name;

	for (const char *from = name; *from; to++) {
		if (parse_prefix(from, "\\x") && isxdigit((unsigned char)from[2]) &&
		    isxdigit((unsigned char)from[3])) {
			*to = (char)strtoul((char[]){ from[2], from[3], '\0' }, NULL, 16);
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
}

static bool give_name(struct container *container, const char *name)
{
	snprintf(container->name, sizeof(container->name), "%s", name);
	return name[0];
}

/* "docker-ID.scope", "libpod-ID.scope", "cri-containerd-ID.scope", "crio-ID" or the bare id. */
static bool match_id(char *part, struct container *container)
{
	cut_suffix(part, ".scope");
	size_t length = strlen(part);

	if (length < CONTAINER_ID_DIGITS || strstr(part, "conmon-"))
		return false;
	const char *id = part + length - CONTAINER_ID_DIGITS;

	if (strspn(id, DIGITS "abcdef") < CONTAINER_ID_DIGITS ||
	    (id > part && !strchr("-:", id[-1])))
		return false;
	memcpy(container->id, id, sizeof(container->id));
	snprintf(container->name, sizeof(container->name), "%.*s", SHORT_ID_DIGITS, id);
	return true;
}

/*
 * "machine-qemu\x2d3\x2dNAME.scope" or "qemu-3-NAME.libvirt-qemu"; others have just the name.
 * machinectl starts a container as a service, and one that is not registered has a plain scope.
 */
static bool match_machine(char *part, const char *parent, struct container *container)
{
	unescape(part);
	const char *name = parse_prefix(part, "systemd-nspawn@");

	if (name && cut_suffix(part, ".service"))
		return give_name(container, name);
	name = parse_prefix(part, "machine-");
	bool may_be_scope = name || (!strcmp(parent, "machine.slice") && !strstr(part, "conmon-"));

	if (!(may_be_scope && cut_suffix(part, ".scope")) && !cut_suffix(part, ".libvirt-qemu") &&
	    !cut_suffix(part, ".libvirt-lxc"))
		return false;
	name = name ? name : part;
	const char *number = parse_prefix(name, "qemu-");

	number = number ? number : parse_prefix(name, "lxc-");
	size_t digits = number ? strspn(number, DIGITS) : 0;

	return give_name(container, digits && number[digits] == '-' ? number + digits + 1 : name);
}

static bool match_lxc(const char *part, const char *parent, struct container *container)
{
	const char *name = parse_prefix(part, "lxc.payload.");

	if (name)
		return give_name(container, name);
	if (strcmp(parent, "lxc") != 0 && strcmp(parent, "lxc.payload") != 0)
		return false;
	if (!part[strspn(part, DIGITS)])
		container->proxmox_folder = "lxc";
	return give_name(container, part);
}

static bool match_proxmox_guest(char *part, const char *parent, struct container *container)
{
	if (strcmp(parent, "qemu.slice") != 0 || !cut_suffix(part, ".scope") ||
	    part[strspn(part, DIGITS)])
		return false;
	container->proxmox_folder = "qemu-server";
	return give_name(container, part);
}

/* "job_N" below "uid_U" or "slurmstepd.scope", where newer releases put an opaque id instead. */
static bool match_job(const char *part, const char *parent, struct container *container)
{
	const char *number = parse_prefix(part, "job_");
	bool is_in_scope = strstr(parent, "slurmstepd.scope") && strcmp(part, "system") != 0;

	if (!is_in_scope && !(number && parse_prefix(parent, "uid_")))
		return false;
	snprintf(container->name, sizeof(container->name), "job %s", number ? number : part);
	return true;
}

/* Containers nest, and the outermost is the one that this host knows by name. */
bool cgroup_container(const char *path, struct container *container)
{
	char part[USAGE_NAME_BYTES], parent[USAGE_NAME_BYTES] = "", copy[USAGE_NAME_BYTES];

	*container = (struct container){ 0 };
	while ((path = next_part(path, part))) {
		if (match_id(memcpy(copy, part, sizeof(part)), container) ||
		    match_machine(memcpy(copy, part, sizeof(part)), parent, container) ||
		    match_proxmox_guest(memcpy(copy, part, sizeof(part)), parent, container) ||
		    match_lxc(part, parent, container) || match_job(part, parent, container))
			return true;
		memcpy(parent, part, sizeof(part));
	}
	return false;
}
