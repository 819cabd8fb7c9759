#include "who/watch.h"

#include "who/energy.h"
#include "who/gpu/clients.h"
#include "who/names/symbols.h"
#include "who/polling.h"
#include "who/trace/tracer.h"

#include <math.h>

struct who {
	struct meter *meter;
	struct who_limits limits;
	struct usage usage;
	bool has_command;
	int64_t cut_ns;
	bool was_taken; /* so the usage is that of the last interval */
	struct processes processes;
	struct tracer *tracer; /* NULL when polling */
	struct polling polling;
	struct gpu_clients gpu_clients;
	struct energy energy;
	struct symbols symbols;
};

struct who *who_open(struct meter *meter, const struct who_config *config)
{
	struct who *who = ALLOC(struct who, 1);
	const struct topology *topology = &meter->machine.topology;

	who->meter = meter;
	who->has_command = config->has_command;
	energy_open(&who->energy, meter, config->shares_gpus);
	who->gpu_clients =
		(struct gpu_clients){ &who->processes, who->energy.gpus, who->energy.n_gpus };
	who->polling = (struct polling){ &who->processes, topology, config->finds_wakeups };
	usage_init(&who->usage, topology->count[SCOPE_PACKAGE], (int)who->energy.n_gpus);
	if (config->n_idle)
		usage_give_idle(&who->usage, config->idle_w, config->n_idle);
	processes_init(&who->processes, &meter->root, &who->usage, config->by);
	who->processes.leaves_self_out = config->leaves_self_out;
	if (meter->root.sysroot)
		reason_give(&who->limits.tracing, OBSTACLE_LEFT_OUT, "",
			    "a copy of a machine's files cannot be traced");
	else if (config->no_perf)
		reason_give(&who->limits.tracing, OBSTACLE_LEFT_OUT, "", "perf is turned off");
	else
		who->tracer = tracer_open(meter, config, &who->processes, &who->limits);
	if (!who->tracer)
		who->limits.causes = who->limits.tracing;
	return who;
}

void who_close(struct who *who)
{
	if (!who)
		return;
	tracer_close(who->tracer);
	polling_free(&who->polling);
	processes_free(&who->processes);
	usage_free(&who->usage);
	energy_close(&who->energy);
	gpu_clients_free(&who->gpu_clients);
	symbols_free(&who->symbols);
	free(who);
}

const struct who_limits *who_limits(const struct who *who)
{
	return &who->limits;
}

int who_count_gpus(const struct who *who)
{
	return (int)who->energy.n_gpus;
}

int who_fd(const struct who *who)
{
	return who->tracer ? tracer_fd(who->tracer) : -1;
}

static void drop_last_usage(struct who *who)
{
	if (who->was_taken)
		usage_clear(&who->usage);
	who->was_taken = false;
}

void who_drain(struct who *who)
{
	drop_last_usage(who);
	if (who->tracer)
		tracer_drain(who->tracer);
}

static void cut(struct who *who, const struct interval *interval)
{
	drop_last_usage(who);
	who->was_taken = true;
	int64_t now_ns =
		who->tracer ? tracer_cut(who->tracer, interval) : polling_cut(&who->polling);

	who->usage.watched_s = to_seconds(now_ns - who->cut_ns);
	who->cut_ns = now_ns;
	if (who->energy.n_gpus)
		gpu_clients_cut(&who->gpu_clients, now_ns);
	processes_flush(&who->processes, now_ns);
}

void who_begin(struct who *who)
{
	cut(who, NULL);
	processes_restart_count(&who->processes);
	/* The children that are there already read devices for the meter. */
	who->processes.has_command = who->has_command;
}

struct usage *who_take(struct who *who, const struct interval *interval)
{
	struct usage *usage = &who->usage;

	cut(who, interval);
	usage->end_epoch_ns = interval->end_epoch_ns;
	usage->end_ns = interval->end_ns;
	usage->length_ns = interval->length_ns;
	if (who->processes.has_command)
		usage_row(usage, USAGE_COMMAND, 0, COMMAND_NAME);
	energy_take(&who->energy, usage, interval);
	usage_share_out(usage);
	for (size_t i = 0; i < usage->count && !who->tracer && !who->polling.counts_sleeps; i++)
		usage->rows[i]->wakeups = NAN;
	return usage;
}

void who_name_functions(struct who *who)
{
	symbols_name_rows(&who->symbols, &who->usage, &who->meter->root);
	if (who->symbols.are_hidden)
		notices_once(&who->meter->notices,
			     "the kernel hides its functions' names; they take root, and "
			     "kernel.kptr_restrict at 1 or 0");
}
