#include "source/files.h"

#include "base/parse.h"
#include "os/clock.h"
#include "source/prefetch.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

struct open_file {
	int fd;
	int slot;
	uint64_t range;
	struct die_guard guard;
	bool (*is_set)(int64_t value);
	enum counter_kind kind;
	bool gone;
	const struct prefetch_read *prefetched;
};

/* What a read gives that its guard holds back. */
#define ERROR_ONE_CPU (-EDEADLK)
#define ONE_CPU \
	"a package or die with only one CPU online is not read there, since " LAST_CPU_HAZARD

static int read_number(int fd, const struct die_guard *guard, int64_t *value)
{
	enum die_state die = die_guard_check(guard);
	char line[32];

	if (die != DIE_STAYS)
		return die == DIE_HAS_ONE_CPU ? ERROR_ONE_CPU : ERROR_EXPLAINED;
	int error = file_read_line(fd, line, sizeof(line));
	const char *at = line;

	/* Nearly every file holds plain digits, for which strtoll() takes three times as long.
	 * A unit may follow them. */
	for (*value = 0; *at >= '0' && *at <= '9' && at < line + 18; at++)
		*value = *value * 10 + (*at - '0');
	if (error || (at > line && (!*at || (*at == ' ' && isalpha((unsigned char)at[1])))))
		return error;
	return parse_i64(line, value) || parse_u64(line, (uint64_t *)value) ? 0 : -ENODATA;
}

static void explain(const struct search *search, struct reason *why, const char *path, int error)
{
	if (error != -ENOENT && error != ERROR_EXPLAINED && error != ERROR_ONE_CPU)
		file_explain(why, path, error, search->source->context->privilege->is_root);
	else if (error == ERROR_ONE_CPU)
		reason_give(why, OBSTACLE_FAULT, "", "%s has it, but " ONE_CPU,
			    search->source->ops->name);
}

static void probe(struct search *search, const char *path)
{
	int fd = root_open(search->source->context->root, "%s", path);
	int64_t value;
	int error = fd < 0 ? fd : read_number(fd, &search->guard, &value);
	struct stat status;

	search->is_restricted |= !error && fstat(fd, &status) == 0 && !(status.st_mode & S_IROTH);
	if (fd >= 0)
		search->availability = FAILING;
	if (error)
		explain(search, search->why, path, error);
	else if (!search->is_set || search->is_set(value))
		search->availability = AVAILABLE;
	file_close(&fd);
}

static void keep_open(struct search *search, int slot, const char *path)
{
	struct source *source = search->source;
	int fd = source_keep_fd(source, root_open(source->context->root, "%s", path));
	struct reason why = { 0 };

	if (fd < 0) {
		explain(search, &why, strrchr(path, '/') + 1, fd);
		source_complain(source, search->counter, fd, &why);
		return;
	}
	struct open_file file = { .fd = fd,
				  .slot = slot,
				  .range = search->range,
				  .guard = search->guard,
				  .is_set = search->is_set,
				  .kind = search->counter->kind };

	if (!PUSH(source->open_files, source->n_open_files, file))
		file_close(&fd);
}

void search_add(struct search *search, int unit, const char *path, ...)
{
	const struct topology *topology = &search->source->context->machine->topology;
	const struct counter *counter = search->counter;
	char full[PATH_MAX];
	va_list args;

	if (search->availability == AVAILABLE || unit < 0 ||
	    !topology->units[search->scope][unit].watched)
		return;
	va_start(args, path);
	vsnprintf(full, sizeof(full), path, args);
	va_end(args);
	if (!search->covered)
		probe(search, full);
	else if (search->scope == counter->scope && !search->covered[counter->slot + unit])
		keep_open(search, counter->slot + unit, full);
}

void search_add_under_cpus(struct search *search, const char *file)
{
	const struct machine *machine = search->source->context->machine;
	int *readers = machine_readers(machine, search->scope, NULL);

	for (int unit = 0; readers && unit < machine->topology.count[search->scope]; unit++)
		if (readers[unit] >= 0)
			search_add(search, unit, CPU_DIR "/cpu%d/%s",
				   machine->topology.cpus[readers[unit]].number, file);
	free(readers);
}

enum availability files_probe(struct source *source, struct counter *counter)
{
	struct reason found = { 0 };
	struct search search = { .counter = counter,
				 .scale = 1,
				 .why = &found,
				 .source = source,
				 .availability = UNAVAILABLE };

	source->ops->find(source, &search);
	reason_give(&counter->why, found.obstacle, found.cure, "%s", found.cause);
	counter->scope = search.scope;
	counter->scale = search.scale;
	counter->access = search.is_restricted ? ACCESS_PRIVILEGED : ACCESS_FOR_ALL;
	return search.availability;
}

/*
 * Closes the files of every slot that has lost one, and returns which slots are still served. A
 * guarded file may have gone while it was not read.
 */
static bool *drop_broken_slots(struct source *source)
{
	bool *covered = source_slot_flags(source);
	struct open_file *files = source->open_files;
	size_t kept = 0;

	if (!covered)
		return NULL;
	for (size_t i = 0; i < source->n_open_files; i++)
		covered[files[i].slot] = true;
	for (size_t i = 0; i < source->n_open_files; i++)
		if (files[i].gone ||
		    (files[i].guard.machine &&
		     read_number(files[i].fd, &files[i].guard, &(int64_t){ 0 }) == -ENODEV))
			covered[files[i].slot] = false;
	for (size_t i = 0; i < source->n_open_files; i++) {
		if (covered[source->open_files[i].slot])
			source->open_files[kept++] = source->open_files[i];
		else
			file_close(&source->open_files[i].fd);
	}
	source->n_open_files = kept;
	return covered;
}

void files_attach(struct source *source, struct raw *latest)
{
	bool *covered = drop_broken_slots(source);

	(void)latest; /* a file that had to be opened again had already failed there */
	for (size_t i = 0; covered && i < source->n_counters; i++) {
		struct reason unheeded = { 0 };

		source->ops->find(source, &(struct search){ .counter = source->counters[i],
							    .why = &unheeded,
							    .source = source,
							    .covered = covered });
	}
	free(covered);
}

struct file_number {
	int64_t value, at_ns;
	int error;
};

/* `at_ns` holds the time beforehand too. */
static void read_in_time(const struct open_file *file, struct file_number *number,
			 int64_t longest_ns)
{
	int tries = file->kind == KIND_DELTA ? READ_TRIES : 1;

	do
		number->error = read_number(file->fd, &file->guard, &number->value);
	while (read_was_held_up(&number->at_ns, longest_ns) && --tries);
}

static void fetch(const void *file, void *result)
{
	struct file_number *number = result;

	number->at_ns = clock_raw_ns();
	read_in_time(file, number, LONGEST_LOCAL_READ_NS);
}

/* A guarded file is left out: such a thread may be held up for long between check and read. */
static void list_counter(struct source *source, const struct counter *counter)
{
	const struct machine *machine = source->context->machine;
	int *readers = machine_readers(machine, counter->scope, NULL);

	for (size_t i = 0; readers && i < source->n_open_files; i++) {
		struct open_file *file = &source->open_files[i];
		int unit = file->slot - counter->slot;

		if (unit >= 0 && unit < machine->topology.count[counter->scope] &&
		    readers[unit] >= 0 && !file->guard.machine)
			file->prefetched = prefetch_add(source->context->prefetch, readers[unit],
							fetch, file, sizeof(struct file_number));
	}
	free(readers);
}

void files_list_reads(struct source *source)
{
	for (size_t i = 0; i < source->n_open_files; i++)
		source->open_files[i].prefetched = NULL;
	for (size_t i = 0; i < source->n_counters; i++)
		if (source->counters[i]->scope <= SCOPE_PACKAGE)
			list_counter(source, source->counters[i]);
}

bool files_read(struct source *source, struct raw *snapshot)
{
	struct file_number own = { .at_ns = clock_raw_ns() };
	bool intact = true;

	for (struct open_file *file = source->open_files;
	     file && file < source->open_files + source->n_open_files; file++) {
		struct raw *raw = &snapshot[file->slot];
		const struct file_number *number =
			prefetch_result(source->context->prefetch, file->prefetched);

		if (!number) {
			read_in_time(file, &own, LONGEST_REMOTE_READ_NS);
			number = &own;
		}
		int64_t value = number->value;
		int error = number->error;

		if (error == ERROR_ONE_CPU) {
			notices_once(source->context->notices,
				     "figures from %s are missing: " ONE_CPU, source->ops->name);
			error = ERROR_EXPLAINED;
		}
		file->gone = error == -ENODEV;
		intact &= !file->gone;
		if (error || raw->error) {
			*raw = (struct raw){ .error = error ? error : raw->error };
			continue;
		}
		if ((file->is_set && !file->is_set(value)) ||
		    (raw->valid && (value > (int64_t)raw->value) != (file->kind == KIND_PEAK)))
			continue;
		*raw = (struct raw){
			.value = value, .range = file->range, .at_ns = number->at_ns, .valid = true
		};
	}
	return intact;
}

void files_close(struct source *source)
{
	for (size_t i = 0; i < source->n_open_files; i++)
		file_close(&source->open_files[i].fd);
	free(source->open_files);
}
