/* The file in which long runs leave the idle power for later ones. pwrstat-who(8) has its rules. */
#include "usage/idle.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "idle"
#define MAX_FIGURE 1e6

enum { MAX_FILE_BYTES = 1 << 20 };

void idle_memory_add(struct idle_memory *memory, const char *name, int n_cpus)
{
	size_t count = memory->names.count;

	APPEND(memory->models, count)->n_cpus = n_cpus;
	names_add(&memory->names, name);
}

static uint64_t mix(uint64_t key, const struct root *root, const char *folder, const char *file)
{
	char line[4096];

	root_read_line(root, line, sizeof(line), "%s/%s", folder, file);
	return key * 31 + text_hash(line, 0);
}

/* Every user may read these, so the service and root get the same key. */
static uint64_t key_of_settings(const struct root *root, const char *processor)
{
	static const char *const of_machine[] = {
		"sys/class/dmi/id/product_name", "sys/class/dmi/id/bios_version",
		"proc/sys/kernel/osrelease", "proc/cmdline", "sys/firmware/acpi/platform_profile",
	}, *const of_cpus[] = {
		"online", "cpuidle/current_driver", "cpuidle/current_governor_ro", "cpufreq/boost",
		"intel_pstate/no_turbo", "intel_pstate/min_perf_pct", "cpu0/microcode/version",
		"cpu0/cpufreq/energy_performance_preference",
	}, *const of_each[] = {
		"cpufreq/scaling_governor", "cpufreq/scaling_min_freq", "power/pm_qos_resume_latency_us",
	};
	uint64_t key = text_hash(processor, 0);

	for (size_t i = 0; i < ARRAY_SIZE(of_machine); i++)
		key = mix(key, root, "", of_machine[i]);
	for (size_t i = 0; i < ARRAY_SIZE(of_cpus); i++)
		key = mix(key, root, CPU_DIR, of_cpus[i]);
	FOR_EACH_IN_FOLDER(cpu, root, "cpu", CPU_DIR) {
		for (size_t i = 0; i < ARRAY_SIZE(of_each); i++)
			key = mix(key, root, phrase(CPU_DIR "/%s", cpu).text, of_each[i]);
		FOR_EACH_IN_FOLDER(state, root, "state", CPU_DIR "/%s/cpuidle", cpu)
			key = mix(key, root, phrase(CPU_DIR "/%s/cpuidle/%s", cpu, state).text,
				  "disable");
	}
	return key;
}

/* Returns a descriptor or -errno. A link that leads out of a sysroot counts as no folder. */
static int open_folder(const struct root *root, bool makes)
{
	static const char *const steps[] = { "/var", "/var/lib", IDLE_FOLDER };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		snprintf(path, sizeof(path), "%s%s", root->sysroot ? root->sysroot : "", steps[i]);
		if (!root_exists(root, "%s", steps[i]) && (!makes || mkdir(path, 0755) < 0))
			return makes ? -errno : -ENOENT;
	}
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/*
 * Whether only root and this user could have written it. A service with a dynamic user keeps its
 * folder in one that only root may enter, where no ordinary user can reach it either.
 */
static bool is_safe(int fd, int folder_fd)
{
	struct stat own, above;

	return fstat(fd, &own) == 0 && own.st_size <= MAX_FILE_BYTES &&
	       !(own.st_mode & (S_IWGRP | S_IWOTH)) &&
	       (own.st_uid == 0 || own.st_uid == geteuid() ||
		(fstatat(folder_fd, "..", &above, 0) == 0 && above.st_uid == 0 &&
		 !(above.st_mode & (S_IRWXG | S_IRWXO))));
}

static void tell(const struct idle_memory *memory, const char *what, const char *why)
{
	if (memory->notices)
		notices_once(memory->notices, "the idle power %s " IDLE_FOLDER ": %s", what, why);
}

static void load(const struct idle_memory *memory, struct text *text)
{
	int folder_fd FREED_BY(file_close) = open_folder(memory->root, false);
	int fd FREED_BY(file_close) =
		openat(folder_fd, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && is_safe(folder_fd, folder_fd) && is_safe(fd, folder_fd))
		file_read_all(fd, text, 0);
	else if (fd >= 0)
		tell(memory, "is not taken from", "other users could have written there");
}

static void save(const struct idle_memory *memory, const char *text)
{
	int folder_fd FREED_BY(file_close) = open_folder(memory->root, true);
	char *draft FREED = alloc_format(".draft-%d", (int)getpid());

	if (!is_safe(folder_fd, folder_fd)) {
		tell(memory, "cannot be kept in",
		     folder_fd < 0 ? strerror(-folder_fd) : "other users could write there");
		return;
	}
	unlinkat(folder_fd, draft, 0);
	int fd FREED_BY(file_close) =
		openat(folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd < 0 || fchmod(fd, 0644) < 0 || dprintf(fd, "%s", text) < 0 ||
	    renameat(folder_fd, draft, folder_fd, FILE_NAME) < 0)
		tell(memory, "cannot be kept in", strerror(errno));
	unlinkat(folder_fd, draft, 0);
}

const char *idle_lesson_parse(struct idle_lesson *lesson, char *line)
{
	double *figures[] = { &lesson->power.watts, &lesson->quietest_cpus, &lesson->peak_cpus,
			      &lesson->peak_w };
	const char *source = strsep(&line, " ");

	*lesson = (struct idle_lesson){ .power.is_remembered = true };
	for (int known = IDLE_FITTED; known <= IDLE_MEASURED; known++)
		if (strcmp(source, idle_source_names[known]) == 0)
			lesson->power.source = known;
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		if (!line || !parse_double(strsep(&line, " "), figures[i]) || *figures[i] < 0 ||
		    *figures[i] > MAX_FIGURE)
			return NULL;
	return lesson->power.source ? line : NULL;
}

static void add_line(struct text *out, const char *key, const struct idle_lesson *lesson,
		     const char *name)
{
	if (lesson->power.source && !lesson->is_unsure)
		text_add_format(out, "%s%s %.4f %.4f %.4f %.4f %s\n", key,
				idle_source_names[lesson->power.source], lesson->power.watts,
				lesson->quietest_cpus, lesson->peak_cpus, lesson->peak_w, name);
}

/* The lessons of domains that this run does not watch stay in the file. */
void idle_memory_sync(struct idle_memory *memory, bool writes)
{
	uint64_t settings = key_of_settings(memory->root, memory->processor);
	struct text old FREED_BY(text_free) = { 0 }, new FREED_BY(text_free) = { 0 };
	struct idle_lesson lesson;
	char *key FREED = alloc_format("%016" PRIx64 " ", settings);

	for (size_t i = 0; i < memory->names.count && settings != memory->settings; i++)
		memory->models[i] = (struct idle_model){ memory->models[i].n_cpus };
	memory->settings = settings;
	load(memory, &old);
	for (char *rest = text_string(&old), *line; (line = strsep(&rest, "\n")) && rest;) {
		const char *name = parse_prefix(line, key)
					   ? idle_lesson_parse(&lesson, line + strlen(key))
					   : NULL;
		char **own =
			FIND(memory->names.items, memory->names.count, name && !strcmp(*it, name));

		if (own)
			memory->models[own - memory->names.items].remembered = lesson;
		else if (name)
			add_line(&new, key, &lesson, name);
	}
	for (size_t i = 0; i < memory->names.count; i++)
		add_line(&new, key, idle_model_best(&memory->models[i]), memory->names.items[i]);
	if (writes && (new.length || old.length))
		save(memory, text_string(&new));
}
