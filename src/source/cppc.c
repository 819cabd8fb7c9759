/*
 * The true clock of Arm servers, from ACPI's feedback counters. While a CPU runs, one counts in
 * proportion to its clock and the other at a fixed reference: see cppc_sysfs.rst in the kernel.
 */
#include "base/parse.h"
#include "source/source.h"

#include <errno.h>
#include <math.h>

#define CPPC_FILE CPU_DIR "/cpu%d/acpi_cppc/%s"

struct feedback {
	int cpu, fd;
	uint64_t reference_khz;
};

struct cppc {
	struct feedback *items;
	size_t count;
};

/* The clock at which the two counters rise alike; 0 if the firmware does not say. */
static uint64_t reference_khz(const struct root *root, int number)
{
	int64_t reference = 0, nominal = 0, nominal_mhz = 0;

	root_read_i64(root, &reference, CPPC_FILE, number, "reference_perf");
	root_read_i64(root, &nominal, CPPC_FILE, number, "nominal_perf");
	root_read_i64(root, &nominal_mhz, CPPC_FILE, number, "nominal_freq");
	double khz = 1e3 * (double)nominal_mhz * (double)reference / (double)nominal;

	return khz > 0 && khz < 1e8 ? llround(khz) : 0;
}

/* The file holds "ref:N del:N". */
static int read_feedback(int fd, uint64_t *reference, uint64_t *delivered)
{
	char line[64], *rest = line;
	int error = file_read_line(fd, line, sizeof(line));
	const char *first = parse_prefix(strsep(&rest, " "), "ref:");
	const char *second = rest ? parse_prefix(rest, "del:") : NULL;

	if (error ||
	    (first && second && parse_u64(first, reference) && parse_u64(second, delivered)))
		return error;
	return -ENODATA;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	const struct machine *machine = source->context->machine;
	bool is_delivered = counter_is(counter, "cppc_delivered");
	uint64_t reference = 0, delivered;

	/* On x86 these are APERF and MPERF, which have sources that wake a CPU less often. */
	if ((!is_delivered && !counter_is(counter, "cppc_reference")) || machine->identity.maker)
		return UNAVAILABLE;
	int number = machine_first_reader(machine, SCOPE_CPU);
	int fd = root_open(source->context->root, CPPC_FILE, number, "feedback_ctrs");
	int error = fd < 0 ? fd : read_feedback(fd, &reference, &delivered);

	file_close(&fd);
	counter->scope = SCOPE_CPU;
	counter->scale = is_delivered ? 1e3 : 1;
	if (!error && reference && reference_khz(source->context->root, number))
		return AVAILABLE;
	if (error != -ENOENT)
		reason_give(&counter->why, OBSTACLE_FAULT, "",
			    "the firmware's feedback counters give no clock");
	return UNAVAILABLE;
}

static void close_files(struct source *source)
{
	struct cppc *cppc = source->state;

	for (size_t i = 0; i < cppc->count; i++)
		file_close(&cppc->items[i].fd);
	free(cppc->items);
	*cppc = (struct cppc){ 0 };
}

static void attach(struct source *source, struct raw *latest)
{
	const struct source_context *context = source->context;
	struct cppc *cppc = source->state;

	(void)latest;
	close_files(source);
	for (int cpu = 0; cpu < context->machine->topology.count[SCOPE_CPU]; cpu++) {
		int number = context->machine->topology.cpus[cpu].number;
		struct feedback feedback = { .cpu = cpu };
		struct reason why;

		if (!context->machine->topology.units[SCOPE_CPU][cpu].watched ||
		    !machine_cpu_online(context->machine, cpu) ||
		    !(feedback.reference_khz = reference_khz(context->root, number)))
			continue;
		feedback.fd = source_keep_fd(
			source, root_open(context->root, CPPC_FILE, number, "feedback_ctrs"));
		if (feedback.fd < 0) {
			reason_fail(&why, "cannot open feedback_ctrs: %s", strerror(-feedback.fd));
			source_complain(source, source->counters[0], feedback.fd, &why);
		} else if (!PUSH(cppc->items, cppc->count, feedback)) {
			file_close(&feedback.fd);
		}
	}
}

/* The product may overflow, but the difference between two products is still right. */
static bool read_files(struct source *source, struct raw *snapshot)
{
	const struct cppc *cppc = source->state;
	bool intact = true;

	for (size_t i = 0; i < cppc->count; i++) {
		const struct feedback *feedback = &cppc->items[i];
		uint64_t reference = 0, delivered = 0;
		int error = read_feedback(feedback->fd, &reference, &delivered);
		struct raw raw = { .at_ns = clock_raw_ns(), .valid = !error, .error = error };

		for (size_t n = 0; n < source->n_counters; n++) {
			raw.value = counter_is(source->counters[n], "cppc_reference")
					    ? reference
					    : delivered * feedback->reference_khz;
			snapshot[source->counters[n]->slot + feedback->cpu] = raw;
		}
		intact &= error != -ENODEV;
	}
	return intact;
}

const struct source_ops cppc_source = {
	.name = "CPPC",
	.state_size = sizeof(struct cppc),
	.probe = probe,
	.attach = attach,
	.read = read_files,
	.close = close_files,
};
