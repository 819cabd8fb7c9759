/*
 * The true clock of Arm servers, from ACPI's feedback counters. While a CPU runs, one counts in
 * proportion to its clock and the other at a fixed reference: see cppc_sysfs.rst in the kernel.
 */
#include "base/parse.h"
#include "source/files.h"

#include <math.h>

#define CPPC_FILE CPU_DIR "/cpu%d/acpi_cppc/%s"

/* The clock at which the two counters rise alike; 0 if the firmware does not say. */
static int64_t reference_khz(const struct root *root, int number)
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

/* Each CPU's file is opened once, as if for the first counter, and one read of it serves both. */
static void find(struct source *source, struct search *search)
{
	const struct machine *machine = source->context->machine;

	search->scope = SCOPE_CPU;
	for (int cpu = 0; cpu < machine->topology.count[SCOPE_CPU]; cpu++) {
		int number = machine->topology.cpus[cpu].number;

		if (search->counter == source->counters[0] && machine_cpu_online(machine, cpu) &&
		    (search->constant = reference_khz(source->context->root, number)))
			search_add(search, cpu, CPPC_FILE, number, "feedback_ctrs");
	}
}

/* The product may overflow, but the difference between two products is still right. */
static bool read_files(struct source *source, struct raw *snapshot)
{
	bool intact = true;

	for (EACH(file, source->open_files, source->n_open_files)) {
		uint64_t reference = 0, delivered = 0;
		int error = read_feedback(file->fd, &reference, &delivered);
		int cpu = file->slot - source->counters[0]->slot;
		struct raw raw = { .at_ns = clock_raw_ns(), .valid = !error, .error = error };

		for (EACH_COUNTER(counter, source->counters, source->n_counters)) {
			raw.value = counter_is(counter, "cppc_reference")
					    ? reference
					    : delivered * file->constant;
			snapshot[counter->slot + cpu] = raw;
		}
		file->is_gone = error == -ENODEV;
		intact &= !file->is_gone;
	}
	return intact;
}

const struct source_ops cppc_source = {
	.name = "CPPC", .find = find, .probe = probe, .attach = files_attach, .read = read_files
};
