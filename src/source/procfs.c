/* Each CPU's time as the scheduler counts it, from /proc/stat, and its interrupts. */
#include "source/procfs.h"

#include "base/parse.h"

/* Either file is named by its source. Only the interrupts have a later text, and a tally. */
struct proc_file {
	int fd;
	bool is_open;
	struct text earlier, later;
	struct interrupt_tally *tally;
};

/*
 * Checks a file's CPUs against those online. Where any is absent, as under a container's made-up
 * /proc, the numbers may stand for other CPUs, and the file is of no use.
 */
static enum availability check_cpus(struct source *source, struct counter *counter, int read_error,
				    const struct cpuset *listed)
{
	const struct cpuset *online = &source->context->machine->online;
	const char *path = source->ops->name;

	counter->scope = SCOPE_CPU;
	if (read_error) {
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "cannot read %s: %s", path,
			    strerror(-read_error));
		return UNAVAILABLE;
	}
	if (memcmp(listed, online, sizeof(*online)) == 0)
		return AVAILABLE;
	if (cpuset_count(listed)) /* a container's runtime may have emptied the file */
		notices_once(source->context->notices,
			     "%s and " CPU_DIR "/online disagree about which CPUs there are", path);
	FOR_EACH_IN_CPUSET(number, online) {
		if (!cpuset_has(listed, number)) {
			reason_give(&counter->why, OBSTACLE_FAULT, "",
				    "%s does not list the CPUs that are online", path);
			return UNAVAILABLE;
		}
	}
	return AVAILABLE;
}

/* file_read_all(), but on failure it gives the source's slots the error and returns false. */
static bool read_file(const struct source *source, struct text *text, size_t pause_at,
		      struct raw *snapshot)
{
	int n_cpus = source->context->machine->topology.count[SCOPE_CPU];
	int error = file_read_all(((struct proc_file *)source->state)->fd, text, pause_at);

	for (EACH_COUNTER(counter, source->counters, source->n_counters))
		for (int cpu = 0; error && cpu < n_cpus; cpu++)
			snapshot[counter->slot + cpu].error = error;
	return !error;
}

static void attach(struct source *source, struct raw *latest)
{
	struct proc_file *file = source->state;

	(void)latest;
	if (!file->is_open)
		file->fd = root_open(source->context->root, "%s", source->ops->name);
	file->is_open = file->fd >= 0;
	text_clear(&file->later);
	if (file->tally)
		text_room(&file->later, file->earlier.capacity / 2);
}

static void close_file(struct source *source)
{
	struct proc_file *file = source->state;

	if (file->is_open)
		file_close(&file->fd);
	text_free(&file->earlier);
	text_free(&file->later);
	free(file->tally);
}

static const char *skip_blanks(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

/* Returns what follows the number, or NULL if there is none. strtoul() takes five times as long. */
static const char *take_number(const char *at, uint64_t *number)
{
	uint64_t digits = 0;

	if (*at < '0' || *at > '9')
		return NULL;
	for (; *at >= '0' && *at <= '9'; at++)
		digits = digits * 10 + (*at - '0');
	*number = digits;
	return at;
}

#define STAT_PATH "/proc/stat"

/* Guest time, in the fields after these, is already part of user time. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, N_FIELDS };

const char *stat_next_cpu(const char *text, struct cpu_times *times)
{
	for (const char *number; (number = parse_prefix(text, "cpu"));) {
		uint64_t cpu, fields[N_FIELDS] = { 0 };
		const char *at = take_number(number, &cpu);
		int count = 0;

		while (at && count < N_FIELDS &&
		       (at = take_number(skip_blanks(at), &fields[count])))
			count++;
		text = strchrnul(number, '\n');
		text += *text == '\n';
		if (count <= IDLE || cpu >= MAX_CPUS)
			continue;
		*times = (struct cpu_times){
			.cpu = (int)cpu,
			.busy = fields[USER] + fields[NICE] + fields[SYSTEM] + fields[IRQ] +
				fields[SOFTIRQ],
			.idle = fields[IDLE] + fields[IOWAIT],
			.steal = fields[STEAL],
			.has_steal = count > STEAL,
		};
		return text;
	}
	return NULL;
}

static enum availability probe_times(struct source *source, struct counter *counter)
{
	struct proc_file *file = source->state;
	struct cpuset listed = { 0 };
	struct cpu_times times = { 0 };
	bool is_steal = counter_is(counter, "steal_time");

	if (!is_steal && !counter_is(counter, "busy_time") && !counter_is(counter, "idle_time"))
		return UNAVAILABLE;
	int error = file->earlier.length
			    ? 0
			    : root_read_all(source->context->root, &file->earlier, STAT_PATH);

	for (const char *at = text_string(&file->earlier); (at = stat_next_cpu(at, &times));)
		cpuset_add(&listed, times.cpu);
	counter->scale = SECONDS_PER_TICK;
	enum availability verdict = check_cpus(source, counter, error, &listed);

	return is_steal && !times.has_steal ? UNAVAILABLE : verdict;
}

static bool read_times(struct source *source, struct raw *snapshot)
{
	struct proc_file *file = source->state;
	struct cpu_times times;

	if (!read_file(source, &file->earlier, 0, snapshot))
		return true;
	int64_t now_ns = clock_raw_ns();

	for (const char *at = text_string(&file->earlier); (at = stat_next_cpu(at, &times));) {
		int cpu = source->context->machine->topology.index_of[times.cpu];

		for (size_t i = 0; i < source->n_counters && cpu >= 0; i++) {
			const struct counter *counter = source->counters[i];
			uint64_t ticks = counter_is(counter, "idle_time")    ? times.idle
					 : counter_is(counter, "steal_time") ? times.steal
									     : times.busy;

			snapshot[counter->slot + cpu] =
				(struct raw){ .value = ticks, .at_ns = now_ns, .valid = true };
		}
	}
	return true;
}

const struct source_ops stat_source = {
	.name = STAT_PATH,
	.state_size = sizeof(struct proc_file),
	.probe = probe_times,
	.attach = attach,
	.read = read_times,
	.close = close_file,
};

#define INTERRUPTS_PATH "/proc/interrupts"

enum { EARLIER, LATER };

struct row {
	const char *label, *cells, *end;
};

struct table {
	struct row row;
	const int *columns;
	int n_columns;
};

static struct table open_table(const char *text, int *columns)
{
	struct table table = { .row.end = strchrnul(text, '\n'), .columns = columns };
	uint64_t cpu;

	while (table.n_columns < MAX_CPUS && (text = parse_prefix(skip_blanks(text), "CPU")) &&
	       (text = take_number(text, &cpu)) && cpu < MAX_CPUS)
		columns[table.n_columns++] = (int)cpu;
	return table;
}

static bool next_row(struct row *row)
{
	while (*row->end) {
		row->label = skip_blanks(row->end + 1);
		row->end = strchrnul(row->label, '\n');
		const char *colon = memchr(row->label, ':', row->end - row->label);

		if (colon) {
			row->cells = colon + 1;
			return true;
		}
	}
	return false;
}

/* Numbered rows come first, in rising order. The named ones have no order to go by. */
static bool comes_after(const struct row *row, const struct row *other)
{
	uint64_t number, other_number;

	return take_number(other->label, &other_number) &&
	       (!take_number(row->label, &number) || number > other_number);
}

/* Moves on to the row with the same label. Stays put if there is none. */
static bool seek_row(struct table *table, const struct row *wanted)
{
	size_t length = wanted->cells - wanted->label;

	for (struct row row = table->row; next_row(&row) && !comes_after(&row, wanted);) {
		if (strncmp(row.label, wanted->label, length) == 0) {
			table->row = row;
			return true;
		}
	}
	return false;
}

/* Stores the row's cells by CPU number, and returns the rest. NULL for a short row, as ERR's. */
static const char *store_cells(const struct table *table, int64_t *cells)
{
	const char *at = table->row.cells;
	uint64_t count;

	for (int i = 0; i < table->n_columns && (at = take_number(skip_blanks(at), &count)); i++)
		cells[table->columns[i]] = (uint32_t)count;
	return at;
}

/* A numbered row names its controller first, and its handlers after the last wide gap. */
static void name_leader(struct interrupt_leader *leader, const struct row *row, const char *name)
{
	for (const char *gap; (gap = memmem(name, row->end - name, "  ", 2));)
		name = gap + 2;
	name = skip_blanks(name);
	parse_one_line(leader->label, sizeof(leader->label), row->label,
		       row->cells - 1 - row->label);
	parse_one_line(leader->description, sizeof(leader->description), name, row->end - name);
}

static void add_row(struct interrupt_tally *tally, const struct table *later, bool is_nmi)
{
	const char *name = store_cells(later, tally->cells[LATER]);

	for (int i = 0; name && i < later->n_columns; i++) {
		int cpu = later->columns[i];
		int64_t before = tally->cells[EARLIER][cpu], after = tally->cells[LATER][cpu];
		uint32_t rise = before < 0 ? 0 : (uint32_t)(after - before);

		/* No wrap, but another device that took the number and began at 0. */
		if (rise > INT32_MAX)
			rise = (uint32_t)after;
		tally->all[cpu] += rise;
		tally->nmi[cpu] += is_nmi ? rise : 0;
		if (tally->leaders && rise > tally->leaders[cpu].rise) {
			tally->leaders[cpu].rise = rise;
			name_leader(&tally->leaders[cpu], &later->row, name);
		}
	}
}

/* A row that is new sets a baseline only: it may bring counts from an earlier life. */
void interrupts_add_rise(struct interrupt_tally *tally, const char *earlier_text,
			 const char *later_text)
{
	struct table earlier = open_table(earlier_text, tally->columns[EARLIER]);
	struct table later = open_table(later_text, tally->columns[LATER]);

	tally->listed = (struct cpuset){ 0 };
	tally->has_nmi = false;
	for (int i = 0; i < later.n_columns; i++) {
		cpuset_add(&tally->listed, later.columns[i]);
		tally->cells[EARLIER][later.columns[i]] = -1;
	}
	while (next_row(&later.row)) {
		bool is_nmi = parse_prefix(later.row.label, "NMI:");

		tally->has_nmi |= is_nmi;
		if (seek_row(&earlier, &later.row) &&
		    strncmp(earlier.row.cells, later.row.cells,
			    later.row.end - later.row.cells + 1) != 0 &&
		    store_cells(&earlier, tally->cells[EARLIER]))
			add_row(tally, &later, is_nmi);
	}
}

static enum availability probe_counts(struct source *source, struct counter *counter)
{
	struct proc_file *file = source->state;
	struct text *text = &file->earlier;
	bool is_nmi = counter_is(counter, "nmi");

	if (!is_nmi && !counter_is(counter, "irq"))
		return UNAVAILABLE;
	int error = text->length ? 0 : root_read_all(source->context->root, text, INTERRUPTS_PATH);

	if (!file->tally)
		file->tally = ALLOC(struct interrupt_tally, 1);
	if (!file->tally)
		return UNAVAILABLE;
	interrupts_add_rise(file->tally, "", text_string(text));
	enum availability verdict = check_cpus(source, counter, error, &file->tally->listed);

	return is_nmi && !file->tally->has_nmi ? UNAVAILABLE : verdict;
}

/*
 * The kernel prints all the named rows as one record. If a read runs on into it from the numbered
 * rows, it seldom fits the kernel's buffer, and is thrown away and printed again.
 */
static size_t named_rows_offset(const char *text)
{
	struct row row = { .end = strchrnul(text, '\n') };
	const char *last_end = row.end;
	uint64_t number;

	while (next_row(&row) && take_number(row.label, &number))
		last_end = row.end;
	return last_end - text + 1;
}

static bool read_counts(struct source *source, struct raw *snapshot)
{
	const struct topology *topology = &source->context->machine->topology;
	struct proc_file *file = source->state;
	struct interrupt_tally *tally = file->tally;

	if (!read_file(source, &file->later, named_rows_offset(text_string(&file->earlier)),
		       snapshot))
		return true;
	int64_t now_ns = clock_raw_ns();
	struct text later = file->later;

	interrupts_add_rise(tally, text_string(&file->earlier), text_string(&later));
	file->later = file->earlier;
	file->earlier = later;
	for (EACH_COUNTER(counter, source->counters, source->n_counters)) {
		const uint64_t *counts = counter_is(counter, "nmi") ? tally->nmi : tally->all;

		for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
			int number = topology->cpus[cpu].number;

			snapshot[counter->slot + cpu] =
				(struct raw){ .value = counts[number],
					      .at_ns = now_ns,
					      .valid = cpuset_has(&tally->listed, number) };
		}
	}
	return true;
}

const struct source_ops interrupts_source = {
	.name = INTERRUPTS_PATH,
	.state_size = sizeof(struct proc_file),
	.probe = probe_counts,
	.attach = attach,
	.read = read_counts,
	.close = close_file,
};
