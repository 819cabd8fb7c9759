/* The made-up machine's files: a temporary tree, in which some files count or fail. */
#include "fake.h"

#include "base/parse.h"
#include "machine/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_PATH(full, path)                    \
	char full[PATH_MAX];                       \
	va_list args;                              \
	va_start(args, path);                      \
	vsnprintf(full, sizeof(full), path, args); \
	va_end(args)

static struct open_file {
	char path[128];
	bool is_gone;
} open_files[FAKE_FDS];

FAKED(root_open);
FAKED(root_exists);
FAKED(root_sole_writer);
FAKED(root_read_line);
FAKED(root_read_i64);
FAKED(root_read_cpus);
FAKED(root_read_all);
FAKED(root_read_link);
FAKED(root_list);
FAKED(file_read_line);
FAKED(file_read_all);
FAKED(file_read_at);
FAKED(file_close);
FAKED(identity_load);

void fake_files_open(void)
{
	char folder[] = "/tmp/pwrstat-fake-XXXXXX";

	if (!mkdtemp(folder) || root_init(&fake.tree, folder) < 0)
		abort();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

void fake_files_close(void)
{
	nftw(fake.tree.sysroot, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	root_free(&fake.tree);
	text_free(&fake.paths_read);
}

static void make_folders_for(char *file)
{
	for (char *slash = file + strlen(fake.tree.sysroot); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(file, 0700);
		*slash = '/';
	}
}

/* Some file systems flush a file that is emptied and written again, so this cuts it afterwards. */
void fake_put(const char *line, const char *path, ...)
{
	FORMAT_PATH(inside, path);
	char *file = alloc_format("%s%s", fake.tree.sysroot, inside);

	if (access(file, F_OK) < 0)
		make_folders_for(file);
	int fd = open(file, O_WRONLY | O_CREAT, 0600);

	if (fd < 0 || ftruncate(fd, dprintf(fd, "%s\n", line)) < 0)
		abort();
	close(fd);
	free(file);
}

struct fake_count *fake_counting_file(const char *path, double per_s)
{
	fake_put("0", "%s", path);
	return fake_rate(path, "0", per_s);
}

struct fake_count *fake_msr(const char *address, const char *cpus, double value, double per_s)
{
	struct fake_count *count = fake_rate(address, cpus, per_s);
	struct cpuset set;

	cpuset_parse_list(&set, cpus);
	FOR_EACH_IN_CPUSET(cpu, &set) {
		count->value[cpu] = value;
		fake_put("", "/dev/cpu/%d/msr", cpu);
	}
	return count;
}

void fake_files_forget_cpu(int cpu)
{
	char folder[64];

	snprintf(folder, sizeof(folder), CPU_DIR "/cpu%d/topology/", cpu);
	for (int fd = 0; fd < FAKE_FDS; fd++)
		open_files[fd].is_gone |= parse_prefix(open_files[fd].path, folder) != NULL;
}

static const struct root *divert(const struct root *root, const char *path)
{
	if (!fake.is_on)
		return root;
	text_add_format(&fake.paths_read, "%s\n", path);
	return &fake.tree;
}

int __wrap_root_open(const struct root *root, const char *path, ...)
{
	FORMAT_PATH(full, path);
	const struct fake_count *count = fake.is_on ? fake_find_count(full) : NULL;

	if (count && count->open_error)
		return count->open_error;
	int fd = __real_root_open(divert(root, full), "%s", full);

	if (fake.is_on && fd >= 0) {
		snprintf(open_files[fd].path, sizeof(open_files[fd].path), "%s", full);
		open_files[fd].is_gone = false;
	}
	return fd;
}

bool __wrap_root_exists(const struct root *root, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_exists(fake.is_on ? &fake.tree : root, "%s", full);
}

/* The machine's files have one owner, whoever runs the tests. */
int64_t __wrap_root_sole_writer(const struct root *root, const char *path)
{
	int64_t owner = __real_root_sole_writer(fake.is_on ? &fake.tree : root, path);

	return fake.is_on && owner >= 0 ? fake.owner : owner;
}

int __wrap_root_read_line(const struct root *root, char *line, size_t size, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_read_line(divert(root, full), line, size, "%s", full);
}

int __wrap_root_read_i64(const struct root *root, int64_t *value, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_read_i64(divert(root, full), value, "%s", full);
}

int __wrap_root_read_cpus(const struct root *root, struct cpuset *set, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_read_cpus(divert(root, full), set, "%s", full);
}

int __wrap_root_read_all(const struct root *root, struct text *text, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_read_all(divert(root, full), text, "%s", full);
}

int __wrap_root_read_link(const struct root *root, char *target, size_t size, const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_read_link(fake.is_on ? &fake.tree : root, target, size, "%s", full);
}

int __wrap_root_list(const struct root *root, struct names *names, const char *prefix,
		     const char *path, ...)
{
	FORMAT_PATH(full, path);
	return __real_root_list(fake.is_on ? &fake.tree : root, names, prefix, "%s", full);
}

void __wrap_identity_load(struct identity *identity, const struct root *root)
{
	__real_identity_load(identity, fake.is_on ? &fake.tree : root);
}

static uint64_t take_value(struct fake_count *count, int cpu)
{
	double value = count->range ? fmod(count->value[cpu], count->range) : count->value[cpu];

	if (count->stall_ns)
		fake_pass_ns(count->stall_ns);
	count->stall_ns = 0;
	return (uint64_t)round(value);
}

int __wrap_file_read_line(int fd, char *line, size_t size)
{
	if (!fake.is_on || fd < 0)
		return __real_file_read_line(fd, line, size);
	struct fake_count *count = fake_find_count(open_files[fd].path);

	line[0] = '\0';
	if (open_files[fd].is_gone)
		return -ENODEV;
	if (!count)
		return __real_file_read_line(fd, line, size);
	if (!count->read_error)
		snprintf(line, size, "%llu", (unsigned long long)take_value(count, 0));
	return count->read_error;
}

int __wrap_file_read_all(int fd, struct text *text, size_t pause_at)
{
	const struct fake_count *count =
		fake.is_on && fd >= 0 ? fake_find_count(open_files[fd].path) : NULL;

	return count && count->read_error ? count->read_error
					  : __real_file_read_all(fd, text, pause_at);
}

int __wrap_file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	const char *number =
		fake.is_on && fd >= 0 ? parse_prefix(open_files[fd].path, "/dev/cpu/") : NULL;
	char address[24];

	if (!number)
		return __real_file_read_at(fd, bytes, size, offset);
	snprintf(address, sizeof(address), "0x%llX", (unsigned long long)offset);
	struct fake_count *count = fake_find_count(address);
	int cpu = (int)strtol(number, NULL, 10);

	if (!cpuset_has(&fake.online, cpu))
		return -ENXIO;
	if (!count || count->read_error)
		return count ? count->read_error : -EIO;
	memcpy(bytes, &(uint64_t){ take_value(count, cpu) }, size);
	return 0;
}

void __wrap_file_close(int *fd)
{
	if (fake.is_on && *fd >= 0) {
		open_files[*fd] = (struct open_file){ 0 };
		fake_perf_forget(*fd);
	}
	__real_file_close(fd);
}
