/*
 * Opens a machine's catalogue, sources and columns, and keeps its caller's locale and failed
 * allocations out of them.
 */
#include "meter/meter.h"

#include "column/addition.h"

#include <limits.h>
#include <sys/param.h>

/* Descriptors that the counters always leave free, for logs and the like. */
enum { SPARE_FDS = 16 };

static locale_t enter(void)
{
	alloc_forget_failure();
	return c_locale_enter();
}

/* A lack of memory outranks whatever else seemed to be wrong because of it. */
static enum meter_status leave(locale_t callers, enum meter_status status, struct reason *why)
{
	uselocale(callers);
	if (!alloc_failed())
		return status;
	reason_fail(why, "out of memory");
	return METER_NO_MEMORY;
}

static enum meter_status load_machine(struct meter *meter, const struct meter_config *config,
				      struct reason *why)
{
	int error = root_init(&meter->root, config->sysroot);

	if (error == -ENOMEM)
		alloc_on_failure();
	if (error) {
		reason_fail(why, "'%s': %s", config->sysroot, strerror(-error));
		return METER_BAD_SYSROOT;
	}
	if (machine_load(&meter->machine, &meter->root, why) < 0)
		return METER_NO_MACHINE;
	if (config->cpus && strcasestr(config->cpus, grouping_name(BY_NODE)))
		ids_group(&meter->machine, &meter->root, BY_NODE);
	if (config->cpus && choose_cpus(&meter->machine.topology, config->cpus, why) < 0)
		return METER_BAD_CPUS;
	return METER_OK;
}

static void open_sources(struct meter *meter, const struct meter_config *config)
{
	struct source_context context = {
		.root = &meter->root,
		.machine = &meter->machine,
		.privilege = config->privilege ? config->privilege : &meter->own_privilege,
		.notices = &meter->notices,
		.wording = config->wording,
		.trace = config->traces ? &meter->trace : NULL,
		.reader_image = config->reader_image,
		.say_waiting = config->say_waiting,
		.tjmax_override_c = config->tjmax_c,
		.max_fd = (int)MIN(process_open_file_limit(), INT_MAX) - SPARE_FDS -
			  config->spare_fds,
	};

	if (!config->privilege)
		privilege_read(&meter->own_privilege);
	catalogue_init(&meter->catalogue, &meter->machine.topology);
	source_set_open(&meter->source_set, &context, config->left_out | USE_SERVICE,
			!config->skips_variants, &meter->catalogue);
}

static struct source *devices_of(struct meter *meter)
{
	return FIND(meter->source_set.sources, n_sources, it->ops == &device_source);
}

static enum meter_status make_columns(struct meter *meter, const struct names *added,
				      struct reason *why)
{
	for (size_t i = 0; added && i < added->count && !alloc_failed(); i++) {
		struct addition addition;
		struct reason fault;

		if (addition_parse(&addition, added->items[i], &fault) < 0) {
			reason_fail(why, "'%.160s': %s", added->items[i], fault.cause);
			return METER_BAD_ADDITION;
		}
		if (addition.meter)
			devices_add_file(devices_of(meter), &meter->machine.topology,
					 addition.origin.path, addition.name, addition.meter_scale,
					 addition.meter == METER_OF_JOULES);
		else
			addition_declare(&addition, &meter->catalogue);
	}
	columns_init(&meter->columns, &meter->catalogue);
	additions_make_columns(&meter->columns);
	return METER_OK;
}

enum meter_status meter_open(struct meter *meter, const struct meter_config *config,
			     struct reason *why)
{
	locale_t callers = enter();

	*meter = (struct meter){ 0 };
	enum meter_status status = load_machine(meter, config, why);

	if (status == METER_OK) {
		open_sources(meter, config);
		status = make_columns(meter, config->added, why);
	}
	if (status == METER_OK && !alloc_failed()) {
		devices_find(devices_of(meter), &meter->machine.topology, config->gpus);
		if (config->gpus && choose_gpus(&meter->machine.topology, config->gpus, why) < 0)
			status = METER_BAD_GPUS;
	}
	return leave(callers, status, why);
}

void meter_close(struct meter *meter)
{
	sampler_close(meter->sampler);
	source_set_close(&meter->source_set);
	selection_free(&meter->wanted);
	columns_free(&meter->columns);
	catalogue_free(&meter->catalogue);
	topology_free(&meter->machine.topology);
	root_free(&meter->root);
	text_free(&meter->trace);
	meter->sampler = NULL;
}

enum meter_status meter_want(struct meter *meter, const char *name, struct reason *why)
{
	locale_t callers = enter();
	struct column *column = columns_declare(&meter->columns, name);

	if (!column) {
		columns_refuse(&meter->columns, name, why);
		return leave(callers, METER_NO_SUCH_COLUMN, why);
	}
	column_want(column, &meter->catalogue);
	selection_add(&meter->wanted, column);
	if (column->availability != UNAVAILABLE)
		return leave(callers, METER_OK, why);
	*why = *column->why;
	return leave(callers, METER_UNAVAILABLE, why);
}

enum meter_status meter_start(struct meter *meter)
{
	locale_t callers = enter();
	struct reason why;

	catalogue_lay_out(&meter->catalogue);
	meter->sampler = sampler_open(&meter->source_set, &meter->catalogue, &meter->machine);
	return leave(callers, METER_OK, &why);
}

void meter_set_pace(struct meter *meter, bool measures_work, bool has_period)
{
	meter->source_set.context.measures_work = measures_work;
	meter->source_set.context.has_period = has_period;
}

bool meter_has_helper(const struct meter *meter, int pid)
{
	return FIND(meter->source_set.sources, n_sources,
		    (it->ops == &device_source || it->ops == &processor_source) &&
			    devices_have_helper(it, pid));
}

int64_t meter_begin(struct meter *meter)
{
	alloc_forget_failure();
	return sampler_begin(meter->sampler);
}

struct interval *meter_take(struct meter *meter)
{
	return meter_take_due(meter, 0, 0);
}

struct interval *meter_take_due(struct meter *meter, int64_t deadline_ns, int64_t period_ns)
{
	alloc_forget_failure();
	struct interval *interval = sampler_take(meter->sampler, deadline_ns, period_ns);

	return alloc_failed() ? NULL : interval;
}

enum meter_status meter_poll(struct meter *meter)
{
	alloc_forget_failure();
	sampler_poll(meter->sampler);
	return alloc_failed() ? METER_NO_MEMORY : METER_OK;
}

int64_t meter_poll_due_ns(const struct meter *meter)
{
	return sampler_poll_due_ns(meter->sampler);
}
