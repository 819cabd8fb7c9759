#include "source/files.h"

#include "base/parse.h"
#include "source/prefetch.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* A pinned thread reads its own CPU in microseconds. Any other read may have to wake one first. */
#define LONGEST_LOCAL_READ_NS (100 * NS_PER_US)
#define LONGEST_REMOTE_READ_NS (500 * NS_PER_US)

/* What a read gives that its guard holds back. */
#define ERROR_ONE_CPU (-EDEADLK)
#define ONE_CPU \
	"a package or die with only one CPU online is not read there, since " LAST_CPU_HAZARD

static int read_number(const struct open_file *file, int64_t *value)
{
	enum die_state die = die_guard_check(&file->guard);
	char line[32];

	if (die != DIE_STAYS)
		return die == DIE_HAS_ONE_CPU ? ERROR_ONE_CPU : ERROR_EXPLAINED;
	int error = file_read_line(file->fd, line, sizeof(line));
	const char *at = line;
	int64_t digits = 0;

	if (error)
		return error;
	/* Nearly every file holds plain digits, for which strtoll() takes three times as long.
	 * A unit may follow them. */
	for (; *at >= '0' && *at <= '9' && at < line + 18; at++)
		digits = digits * 10 + (*at - '0');
	if (at > line && (!*at || (*at == ' ' && isalpha((unsigned char)at[1]))))
		*value = digits;
	else if (!parse_i64(line, value) && !parse_u64(line, (uint64_t *)value))
		return -ENODATA;
	return file->is_set && !file->is_set(*value) ? NO_VALUE : 0;
}

static void explain(const struct search *search, struct reason *why, const char *path, int error)
{
	if (error != -ENOENT && error != ERROR_EXPLAINED && error != ERROR_ONE_CPU)
		file_explain(why, path, error, search->source->context->privilege->is_root);
	else if (error == ERROR_ONE_CPU)
		reason_give(why, OBSTACLE_FAULT, "", "%s has it, but " ONE_CPU,
			    search->source->ops->name);
}

static void probe(struct search *search, struct open_file file, const char *path)
{
	int error = file.fd < 0 ? file.fd : read_number(&file, &(int64_t){ 0 });
	struct stat status;

	if (file.fd >= 0)
		search->availability = error ? FAILING : AVAILABLE;
	if (error < 0)
		explain(search, search->why, path, error);
	else
		search->is_restricted |=
			fstat(file.fd, &status) == 0 && !(status.st_mode & S_IROTH);
	file_close(&file.fd);
}

static void keep_open(struct search *search, struct open_file file, const char *path)
{
	struct source *source = search->source;
	struct reason why = { 0 };

	file.fd = source_keep_fd(source, file.fd);
	if (file.fd < 0) {
		explain(search, &why, strrchr(path, '/') + 1, file.fd);
		source_complain(source, search->counter, file.fd, &why);
	} else if (!PUSH(source->open_files, source->n_open_files, file)) {
		file_close(&file.fd);
	}
}

void search_add(struct search *search, int unit, const char *path, ...)
{
	const struct source_context *context = search->source->context;
	const struct counter *counter = search->counter;
	char full[PATH_MAX];
	va_list args;

	if (search->availability == AVAILABLE || unit < 0 ||
	    !context->machine->topology.units[search->scope][unit].watched ||
	    (search->covered &&
	     (search->scope != counter->scope || search->covered[counter->slot + unit])))
		return;
	va_start(args, path);
	vsnprintf(full, sizeof(full), path, args);
	va_end(args);
	(search->covered ? keep_open : probe)(
		search,
		(struct open_file){ root_open(context->root, "%s", full), counter->slot + unit,
				    counter->kind, search->range, search->guard, search->is_set,
				    .read = read_number, .constant = search->constant },
		full);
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
		if (files[i].is_gone ||
		    (files[i].guard.machine && read_number(&files[i], &(int64_t){ 0 }) == -ENODEV))
			covered[files[i].slot] = false;
	for (size_t i = 0; i < source->n_open_files; i++) {
		if (covered[files[i].slot])
			files[kept++] = files[i];
		else
			file_close(&files[i].fd);
	}
	source->n_open_files = kept;
	return covered;
}

void files_attach(struct source *source, struct raw *latest)
{
	bool *covered = drop_broken_slots(source);

	(void)latest; /* a file that had to be opened again had already failed there */
	for (size_t i = 0; covered && i < source->n_counters; i++)
		source->ops->find(source, &(struct search){ .counter = source->counters[i],
							    .why = &(struct reason){ 0 },
							    .source = source,
							    .covered = covered });
	free(covered);
}

struct file_number {
	int64_t value, at_ns;
	int error;
};

/*
 * `at_ns` holds the time beforehand too. After a read that took so long that the process must have
 * been stopped or preempted, the count may be far older than its time.
 */
static void read_in_time(const struct open_file *file, struct file_number *number,
			 int64_t longest_ns)
{
	int tries = file->kind == KIND_DELTA ? READ_TRIES : 1;
	int64_t began_ns;

	do {
		began_ns = number->at_ns;
		number->error = file->read(file, &number->value);
		number->at_ns = clock_raw_ns();
	} while (number->at_ns - began_ns > longest_ns && --tries);
}

static void fetch(const void *item, void *result)
{
	const struct open_file *file = item;
	struct file_number *number = result;

	number->at_ns = clock_raw_ns();
	read_in_time(file, number,
		     file->guard.machine ? LONGEST_REMOTE_READ_NS : LONGEST_LOCAL_READ_NS);
}

/* No thread gets a guarded file: it may be held up for long between check and read. */
void files_list_reads(struct source *source)
{
	const struct machine *machine = source->context->machine;

	for (EACH_COUNTER(counter, source->counters, source->n_counters)) {
		int *readers = machine_readers(machine, counter->scope, NULL);

		for (EACH(file, source->open_files, source->n_open_files)) {
			int unit = file->slot - counter->slot;

			if (unit < 0 || unit >= machine->topology.count[counter->scope])
				continue;
			file->prefetched =
				prefetch_add(source->context->prefetch,
					     readers && readers[unit] >= 0 && !file->guard.machine
						     ? readers[unit]
						     : PREFETCH_BY_CALLER,
					     fetch, file, sizeof(struct file_number));
		}
		free(readers);
	}
}

bool files_read(struct source *source, struct raw *snapshot)
{
	struct file_number own = { .at_ns = clock_raw_ns() };
	bool intact = true;

	for (EACH(file, source->open_files, source->n_open_files)) {
		struct raw *raw = &snapshot[file->slot];
		const struct file_number *number =
			prefetch_result(source->context->prefetch, file->prefetched);

		if (!number) {
			read_in_time(file, &own, LONGEST_REMOTE_READ_NS);
			number = &own;
		}
		int error = number->error;

		if (error == ERROR_ONE_CPU) {
			notices_once(source->context->notices,
				     "figures from %s are missing: " ONE_CPU, source->ops->name);
			error = ERROR_EXPLAINED;
		}
		file->is_gone = error == -ENODEV;
		intact &= !file->is_gone;
		if (error < 0)
			*raw = (struct raw){ .error = error };
		else if (!error && !raw->error &&
			 (!raw->valid ||
			  (number->value > (int64_t)raw->value) == (file->kind == KIND_PEAK)))
			*raw = (struct raw){ number->value, .range = file->range, number->at_ns,
					     .valid = true };
	}
	return intact;
}

void files_close(struct source *source)
{
	for (size_t i = 0; i < source->n_open_files; i++)
		file_close(&source->open_files[i].fd);
	free(source->open_files);
}
