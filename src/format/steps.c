/* The counts that the service publishes. Like its metrics, they are of whole packages. */
#include "format/format.h"
#include "os/clock.h"
#include "source/service.h"

#include <inttypes.h>

struct count {
	double total, published;
	int64_t since_ns; /* from when it has no gap; 0 during one */
};

struct publication {
	const struct output_config *config;
	struct count *counts; /* by slot, but with packages for units */
	int64_t published_ns; /* by the run's clock */
	int64_t busy_ticks;   /* by then */
	int stat_fd;
};

/* Leaves one column for each counter, so that what --hide keeps from the metrics stays hidden. */
static void select_published(struct output_config *config)
{
	struct selection all FREED_BY(selection_free) = config->selection;

	config->selection = (struct selection){ 0 };
	for (EACH_COLUMN(column, &all))
		if (column->availability == AVAILABLE && column->inputs[0] &&
		    service_scale(column->inputs[0]) && column->def->unit != UNIT_WATT &&
		    !column_has(column, COLUMN_WHOLE_UNIT))
			selection_add(&config->selection, column);
}

static void open_steps(void *state, const struct output_config *config)
{
	const struct run_info *run = config->run;

	*(struct publication *)state =
		(struct publication){ config, ALLOC(struct count, run->columns->catalogue->n_slots),
				      .stat_fd =
					      run->root ? root_open(run->root, "/proc/stat") : -1 };
}

/* Readers learn at once what will come, so a job need not wait for the first step. */
static void add_head(struct publication *publication, int64_t end_ns, int64_t length_ns,
		     struct text *out)
{
	const struct output_config *config = publication->config;
	int64_t ticks = service_busy_ticks(publication->stat_fd);

	ticks = ticks ? ticks : publication->busy_ticks;
	text_add_format(
		out, SERVICE_MAGIC " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
		config->run->period_ns, end_ns, length_ns, ticks,
		length_ns ? ticks - publication->busy_ticks : 0);
	publication->busy_ticks = ticks;
	for (EACH_COLUMN(column, &config->selection))
		text_add_format(out, "%s -\n", column->inputs[0]->name);
}

static void begin(void *state, struct text *out)
{
	add_head(state, clock_boot_ns(), 0, out);
}

/* The sum of its units' energies, or the mean of their residencies. NAN unless all is known. */
static double rise_of(const struct interval *interval, const struct counter *counter,
		      enum scope scope, int package)
{
	const struct topology *topology = interval->catalogue->topology;
	double sum = 0;
	int count = 0;

	for (int unit = 0; unit < topology->count[counter->scope]; unit++) {
		const struct reading *reading = interval_reading(interval, counter, unit);

		if (topology_parent(topology, counter->scope, unit, scope) != package ||
		    (!reading->state && topology->units[counter->scope][unit].watched))
			continue;
		sum += reading_amount(reading, counter) / service_scale(counter);
		count++;
	}
	return !count || interval->slept_ns ? NAN
					    : sum / (counter->traits & COUNTER_OF_RAPL ? 1 : count);
}

/* A short sample, as at a signal or the end, goes into the next step. */
static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct publication *publication = state;
	const struct run_info *run = publication->config->run;
	const struct topology *topology = so_far->catalogue->topology;
	int64_t length_ns = interval->end_ns - publication->published_ns;
	int64_t end_ns = run->provenance.boot_ns + interval->end_ns;
	int64_t start_ns = end_ns - length_ns;
	bool is_due = length_ns > run->period_ns / 4 * 3;

	if (is_due)
		add_head(publication, end_ns, length_ns, out);
	for (EACH_COLUMN(column, &publication->config->selection)) {
		const struct counter *counter = column->inputs[0];
		enum scope scope = counter->scope == SCOPE_SYSTEM ? SCOPE_SYSTEM : SCOPE_PACKAGE;

		for (int unit = 0; unit < topology->count[scope]; unit++) {
			struct count *count = &publication->counts[counter->slot + unit];

			count->total += rise_of(interval, counter, scope, unit);
			if (is_due && isnan(count->total)) {
				*count = (struct count){ 0 };
			} else if (is_due) {
				count->since_ns = count->since_ns ? count->since_ns : start_ns;
				text_add_format(out, "%s %d %" PRId64 " %.0f %.0f\n", counter->name,
						topology->units[scope][unit].kernel_id,
						count->since_ns, count->total,
						count->total - count->published);
				count->published = count->total;
			}
		}
	}
	publication->published_ns += is_due ? length_ns : 0;
}

static void close_steps(void *state)
{
	file_close(&((struct publication *)state)->stat_fd);
	free(((struct publication *)state)->counts);
}

const struct format steps_format = {
	.name = "steps",
	.extension = "steps",
	.help = "the service's counts, for users without privilege",
	.kind = FORMAT_METRICS,
	.default_by = BY_PACKAGE,
	.state_size = sizeof(struct publication),
	.select = select_published,
	.open = open_steps,
	.begin = begin,
	.sample = sample,
	.close = close_steps,
};
