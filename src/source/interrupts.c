/* Interrupts by CPU, from /proc/interrupts. */
#include "base/parse.h"
#include "os/clock.h"
#include "source/procfs.h"

#define PATH "/proc/interrupts"

enum { EARLIER, LATER };

struct row {
	const char *label, *cells, *end;
};

struct table {
	struct row row;
	const int *columns;
	int n_columns;
};

static const char *skip_blanks(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

/* Returns what follows the number, or NULL if there is none. */
static const char *take_number(const char *at, uint32_t *number)
{
	if (*at < '0' || *at > '9')
		return NULL;
	for (*number = 0; *at >= '0' && *at <= '9'; at++)
		*number = *number * 10 + (*at - '0');
	return at;
}

static struct table open_table(const char *text, int *columns)
{
	struct table table = { .row.end = strchrnul(text, '\n'), .columns = columns };
	uint32_t cpu;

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
	uint32_t number, other_number;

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

/* Stores the row's cells by CPU number. Fails for a short row, such as the one number of "ERR". */
static bool store_cells(const struct table *table, int64_t *cells)
{
	const char *at = table->row.cells;
	uint32_t count;

	for (int i = 0; i < table->n_columns; i++) {
		if (!(at = take_number(skip_blanks(at), &count)))
			return false;
		cells[table->columns[i]] = count;
	}
	return true;
}

static void add_row(struct interrupt_tally *tally, const struct table *later, bool is_nmi)
{
	const char *at = later->row.cells;
	uint32_t count;

	for (int i = 0; i < later->n_columns && (at = take_number(skip_blanks(at), &count)); i++) {
		int cpu = later->columns[i];
		uint32_t rise = count - (uint32_t)tally->earlier_cells[cpu];

		if (tally->earlier_cells[cpu] < 0)
			continue;
		/* No wrap, but another device that took the number and began at 0. */
		if (rise > INT32_MAX)
			rise = count;
		tally->all[cpu] += rise;
		tally->nmi[cpu] += is_nmi ? rise : 0;
	}
}

static bool same_text(const struct row *row, const struct row *other)
{
	return row->end - row->cells == other->end - other->cells &&
	       memcmp(row->cells, other->cells, row->end - row->cells) == 0;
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
		tally->earlier_cells[later.columns[i]] = -1;
	}
	while (next_row(&later.row)) {
		bool is_nmi = parse_prefix(later.row.label, "NMI:");

		tally->has_nmi |= is_nmi;
		if (seek_row(&earlier, &later.row) && !same_text(&earlier.row, &later.row) &&
		    store_cells(&earlier, tally->earlier_cells))
			add_row(tally, &later, is_nmi);
	}
}

/* A numbered row names its controller first, and its handlers after the last wide gap. */
static void name_leader(struct interrupt_leader *leader, const struct table *table)
{
	const struct row *row = &table->row;
	const char *name = row->cells, *next;
	uint32_t count;

	for (int i = 0; i < table->n_columns && (next = take_number(skip_blanks(name), &count));
	     i++)
		name = next;
	for (const char *gap; (gap = memmem(name, row->end - name, "  ", 2));)
		name = gap + 2;
	name = skip_blanks(name);
	parse_one_line(leader->label, sizeof(leader->label), row->label,
		       row->cells - 1 - row->label);
	parse_one_line(leader->description, sizeof(leader->description), name, row->end - name);
}

void interrupts_find_leaders(struct interrupt_leader leaders[MAX_CPUS], const char *earlier_text,
			     const char *later_text)
{
	struct interrupt_tally *tally = ALLOC(struct interrupt_tally, 1);

	if (!tally)
		return;
	struct table earlier = open_table(earlier_text, tally->columns[EARLIER]);
	struct table later = open_table(later_text, tally->columns[LATER]);

	for (int i = 0; i < later.n_columns; i++)
		tally->earlier_cells[later.columns[i]] = -1;
	while (next_row(&later.row)) {
		if (!seek_row(&earlier, &later.row) || !store_cells(&earlier, tally->earlier_cells))
			continue;
		add_row(tally, &later, false);
		for (int i = 0; i < later.n_columns; i++) {
			int cpu = later.columns[i];

			if (tally->all[cpu] > leaders[cpu].rise) {
				leaders[cpu].rise = (uint32_t)tally->all[cpu];
				name_leader(&leaders[cpu], &later);
			}
			tally->all[cpu] = 0;
		}
	}
	free(tally);
}

struct interrupts {
	int fd;
	bool is_open;
	struct text texts[2];
	struct interrupt_tally *tally;
};

static enum availability probe(struct source *source, struct counter *counter)
{
	struct interrupts *file = source->state;
	struct text *text = &file->texts[EARLIER];
	bool is_nmi = counter_is(counter, "nmi");

	if (!is_nmi && !counter_is(counter, "irq"))
		return UNAVAILABLE;
	int error = text->length ? 0 : root_read_all(source->context->root, text, PATH);

	if (!file->tally)
		file->tally = ALLOC(struct interrupt_tally, 1);
	if (!file->tally)
		return UNAVAILABLE;
	interrupts_add_rise(file->tally, "", text_string(text));
	enum availability verdict = procfs_probe(source, counter, error, &file->tally->listed);

	return is_nmi && !file->tally->has_nmi ? UNAVAILABLE : verdict;
}

static void attach(struct source *source, struct raw *latest)
{
	struct interrupts *file = source->state;

	(void)latest;
	if (!file->is_open)
		file->fd = root_open(source->context->root, PATH);
	file->is_open = file->fd >= 0;
	text_clear(&file->texts[LATER]);
	text_room(&file->texts[LATER], file->texts[EARLIER].capacity / 2);
}

/*
 * The kernel prints all the named rows as one record. If a read runs on into it from the numbered
 * rows, it seldom fits the kernel's buffer, and is thrown away and printed again.
 */
static size_t named_rows_offset(const char *text)
{
	struct row row = { .end = strchrnul(text, '\n') };
	const char *last_end = row.end;
	uint32_t number;

	while (next_row(&row) && take_number(row.label, &number))
		last_end = row.end;
	return last_end - text + 1;
}

static bool read_counts(struct source *source, struct raw *snapshot)
{
	const struct topology *topology = &source->context->machine->topology;
	struct interrupts *file = source->state;
	struct interrupt_tally *tally = file->tally;

	if (!procfs_read(source, file->fd, &file->texts[LATER],
			 named_rows_offset(text_string(&file->texts[EARLIER])), snapshot))
		return true;
	int64_t now_ns = clock_raw_ns();
	struct text later = file->texts[LATER];

	interrupts_add_rise(tally, text_string(&file->texts[EARLIER]), text_string(&later));
	file->texts[LATER] = file->texts[EARLIER];
	file->texts[EARLIER] = later;
	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];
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

static void close_file(struct source *source)
{
	struct interrupts *file = source->state;

	if (file->is_open)
		file_close(&file->fd);
	text_free(&file->texts[EARLIER]);
	text_free(&file->texts[LATER]);
	free(file->tally);
}

const struct source_ops interrupts_source = {
	.name = PATH,
	.state_size = sizeof(struct interrupts),
	.probe = probe,
	.attach = attach,
	.read = read_counts,
	.close = close_file,
};
