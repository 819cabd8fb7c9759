/* What a cgroup's path tells of the unit, pod and container that it belongs to. No I/O. */
#include "usage/groups.h"

#include "base/parse.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"

/* Under cgroup v1 units show only in systemd's hierarchy, and jobs and containers may not show
 * there. */
const char *cgroup_of_process(char *text, bool seeks_container)
{
	struct container container;
	const char *best = NULL;
	int best_rank = 0;

	for (char *path; (path = strsep(&text, "\n"));) {
		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		int rank = !path                                      ? 0
			   : strcmp(path, "/") == 0                   ? 1
			   : parse_prefix(path, "/slurm")             ? 5
			   : strcmp(controllers, "name=systemd") == 0 ? 4
			   : !*controllers                            ? 3
								      : 2;

		if (path && seeks_container && cgroup_container(path, &container))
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

/* The outermost unit, since a container's own are not the host's; but a user's manager has more. */
bool cgroup_unit(const char *path, char unit[USAGE_NAME_BYTES])
{
	char part[USAGE_NAME_BYTES];

	unit[0] = '\0';
	while ((!unit[0] || parse_prefix(unit, "user@")) && (path = next_part(path, part)))
		if (name_fits(part, "?*.@(service|scope|socket|mount|swap)") &&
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

bool container_name(struct container *container, const char *lead, const char *name)
{
	return name[0] && !strchr(name, '/') &&
	       snprintf(container->name, sizeof(container->name), "%s%s", lead, name);
}

/* "docker-ID.scope", "libpod-ID.scope", "cri-containerd-ID.scope", "crio-ID" or the bare id. */
static bool match_id(const char *part, struct container *container)
{
	size_t length = strlen(part) - (name_fits(part, "*.scope") ? strlen(".scope") : 0);

	if (length < CONTAINER_ID_DIGITS || strstr(part, "conmon-"))
		return false;
	const char *id = part + length - CONTAINER_ID_DIGITS;

	if (strspn(id, DIGITS "abcdef") < CONTAINER_ID_DIGITS ||
	    (id > part && !strchr("-:", id[-1])))
		return false;
	memcpy(container->id, id, CONTAINER_ID_DIGITS);
	memcpy(container->name, id, SHORT_ID_DIGITS);
	return true;
}

/* Folders with a container's name between a prefix and a suffix. The first to fit holds. */
static const struct form {
	const char *parent, *prefix, *name, *suffix; /* the first and the third are patterns */
	enum { PLAIN, MACHINE, JOB } kind;
	const char *proxmox_folder;
} forms[] = {
	/* machinectl starts a container as a service; an unregistered one has a plain scope. */
	{ "*", "systemd-nspawn@", "?*", ".service", MACHINE },
	{ "*", "machine-", "?*", ".scope", MACHINE },
	{ "machine.slice", "", "!(*conmon-*)", ".scope", MACHINE },
	{ "*", "", "?*", ".libvirt-qemu", MACHINE },
	{ "*", "", "?*", ".libvirt-lxc", MACHINE },
	{ "qemu.slice", "", "!(*[!0-9]*)", ".scope", PLAIN, "qemu-server" },
	{ "*", "lxc.payload.", "?*", "" },
	{ "lxc?(.payload)", "", "!(*[!0-9]*)", "", PLAIN, "lxc" },
	{ "lxc?(.payload)", "", "?*", "" },
	/* Newer releases of Slurm have an opaque id in place of job_N. */
	{ "@(uid_*|*slurmstepd.scope*)", "job_", "?*", "", JOB },
	{ "*slurmstepd.scope*", "", "!(system)", "", JOB },
};

static bool match_form(const struct form *form, const char *part, const char *parent,
		       struct container *container)
{
	const char *rest = parse_prefix(part, form->prefix);
	int length = rest ? (int)strlen(rest) - (int)strlen(form->suffix) : 0;
	char name[USAGE_NAME_BYTES];
	int number_end = 0;

	if (length <= 0 || strcmp(rest + length, form->suffix) != 0 ||
	    !name_fits(parent, form->parent))
		return false;
	snprintf(name, sizeof(name), "%.*s", length, rest);
	if (!name_fits(name, form->name))
		return false;
	if (form->kind == MACHINE)
		unescape(name);
	/* libvirt's are "qemu-3-NAME" or "lxc-3-NAME". */
	if (form->kind == MACHINE && name_fits(name, "@(qemu|lxc)-*"))
		sscanf(name, "%*[a-z]-%*[0-9]-%n", &number_end);
	container->proxmox_folder = form->proxmox_folder;
	return container_name(container, form->kind == JOB ? "job " : "", name + number_end);
}

/* Containers nest, and the outermost is the one that this host knows by name. */
bool cgroup_container(const char *path, struct container *container)
{
	char part[USAGE_NAME_BYTES], parent[USAGE_NAME_BYTES] = "";

	*container = (struct container){ 0 };
	while ((path = next_part(path, part))) {
		if (match_id(part, container) ||
		    FIND_ROW(forms, match_form(it, part, parent, container)))
			return true;
		memcpy(parent, part, sizeof(part));
	}
	return false;
}
