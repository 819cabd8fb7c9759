/* The counts that pwrstat's service publishes, for users who may not read the processor's own. */
#include "source/service.h"

#include "source/procfs.h"

#include <inttypes.h>
#include <stdio.h>

/* Ordinary users' ids begin at 1000, but for those that systemd lends to services. */
enum { FIRST_USER = 1000, FIRST_DYNAMIC_USER = 61184, LAST_DYNAMIC_USER = 65519 };

struct service {
	struct text text;
	int64_t step_ns, end_ns, length_ns; /* the last two are the last step's */
	int64_t busy_ticks, step_ticks;     /* the CPUs' time up to its end, and in it */
	struct raw *latest;                 /* by slot */
	int stat_fd;                        /* it is opened with those */
	int64_t seen_ticks, seen_ns;        /* that time as it was last read here, and when */
};

/* The kernel writes all of /proc/stat for each read, which is too slow for short regions. */
#define BUSY_KEPT_NS (50 * NS_PER_MS)

int64_t service_busy_ticks(int stat_fd)
{
	struct cpu_times times = { 0 };
	char line[256] = "";

	file_read_line(stat_fd, line, sizeof(line));
	line[strlen("cpu")] = '0'; /* the line of all CPUs has a blank in place of a number */
	stat_next_cpu(line, &times);
	return (int64_t)(times.busy & INT64_MAX);
}

static bool is_trusted(const struct root *root, const char *path)
{
	int64_t owner = root_sole_writer(root, path);

	return owner >= 0 && (root->sysroot || owner < FIRST_USER ||
			      (owner >= FIRST_DYNAMIC_USER && owner <= LAST_DYNAMIC_USER));
}

/* Only the owner of a folder can swap what is in it, so nothing changes after these checks. */
static bool load(struct source *source, struct reason *why)
{
	static const char *const paths[] = { "/run", SERVICE_DIR, SERVICE_FILE };
	const struct root *root = source->context->root;
	struct service *service = source->state;

	if (!root_exists(root, SERVICE_FILE))
		return false;
	const char *const *untrusted = FIND_ROW(paths, !is_trusted(root, *it));
	int error = untrusted ? 0 : root_read_all(root, &service->text, SERVICE_FILE);

	if (untrusted)
		return !reason_fail(why, "an ordinary user could have written %s", *untrusted);
	if (error)
		return !reason_fail(why, SERVICE_FILE ": %s", strerror(-error));
	struct service head = *service;

	// NOLINTNEXTLINE(cert-err34-c): the bounds are checked
	if (sscanf(text_string(&service->text),
		   SERVICE_MAGIC " %18" SCNd64 "%18" SCNd64 "%18" SCNd64 "%18" SCNd64 "%18" SCNd64,
		   &head.step_ns, &head.end_ns, &head.length_ns, &head.busy_ticks,
		   &head.step_ticks) != 5 ||
	    head.step_ns < NS_PER_MS || head.end_ns < 0 || head.end_ns > clock_boot_ns() ||
	    head.length_ns < 0)
		return !reason_fail(why, SERVICE_FILE " is empty, or of another release or boot");
	*service = head;
	return true;
}

static const char *next_line_of(const char *text, const struct counter *counter)
{
	char start[64];
	int length = snprintf(start, sizeof(start), "\n%s ", counter->name);
	const char *line = strstr(text, start);

	return line ? line + length : NULL;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	struct service *service = source->state;
	struct reason *why = &counter->why, fault = { 0 };

	if (!service_scale(counter))
		return UNAVAILABLE;
	bool is_there = load(source, &fault);
	int64_t age_ns = clock_boot_ns() - service->end_ns;

	if (is_there && age_ns > service->step_ns * 3 / 2) {
		reason_fail(&fault, "it has published nothing for %.0f s", to_seconds(age_ns));
	} else if (is_there) {
		if (!next_line_of(text_string(&service->text), counter))
			return UNAVAILABLE;
		counter->scope = counter_is(counter, "psys_energy") ? SCOPE_SYSTEM : SCOPE_PACKAGE;
		counter->scale = service_scale(counter);
		counter->step_ns = service->step_ns;
		return AVAILABLE;
	}
	if (why->obstacle != OBSTACLE_DENIED || !(counter->traits & COUNTER_OF_RAPL))
		return UNAVAILABLE;
	size_t length = strlen(why->cure);

	snprintf(why->cure + length, sizeof(why->cure) - length, "%s%s%.90s", length ? "; " : "",
		 fault.obstacle ? "the service is no help: " : "for power, the service will do: ",
		 fault.obstacle ? fault.cause : SERVICE_START);
	if (why->code == REASON_NEEDS_ROOT)
		why->code = fault.obstacle ? REASON_OTHER : REASON_NEEDS_SERVICE;
	return UNAVAILABLE;
}

static void take_line(struct source *source, const struct counter *counter, const char *line)
{
	const struct topology *topology = &source->context->machine->topology;
	const struct unit *units = topology->units[counter->scope];
	struct service *service = source->state;
	struct raw raw = { .at_ns = service->end_ns, .valid = true };
	uint64_t rise;
	int id;

	// NOLINTNEXTLINE(cert-err34-c): the widths keep the numbers in range
	if (sscanf(line, "%9d%18" SCNd64 "%20" SCNu64 "%19" SCNu64, &id, &raw.stopped_ns,
		   &raw.value, &rise) != 4 ||
	    !service->length_ns)
		return;
	const struct unit *unit = FIND(units, topology->count[counter->scope],
				       counter->scope == SCOPE_SYSTEM || it->kernel_id == id);

	raw.step_rise = (float)rise;
	raw.step_s = (float)to_seconds(service->length_ns);
	raw.busy_s = (double)service->busy_ticks * SECONDS_PER_TICK;
	raw.step_busy_s = (float)((double)service->step_ticks * SECONDS_PER_TICK);
	if (unit)
		service->latest[counter->slot + (unit - units)] = raw;
}

static void attach(struct source *source, struct raw *latest)
{
	const struct counter *last = source->counters[source->n_counters - 1];
	int n_slots = last->slot + source->context->machine->topology.capacity[last->scope];
	struct service *service = source->state;

	(void)latest;
	if (service->latest)
		return;
	service->latest = ALLOC(struct raw, n_slots);
	service->stat_fd = service->latest ? root_open(source->context->root, "/proc/stat") : -1;
	for (int slot = 0; service->latest && slot < n_slots; slot++)
		service->latest[slot] =
			(struct raw){ .at_ns = service->end_ns,
				      .busy_s = (double)service->busy_ticks * SECONDS_PER_TICK };
	service->end_ns = 0;
}

/* Where /proc is hidden or made up, as in a container, the last step's load is taken to go on. */
static float lag_busy_s(const struct source *source, const struct raw *raw, int64_t now_ns)
{
	const struct service *service = source->state;
	int n_cpus = source->context->machine->topology.capacity[SCOPE_CPU];
	double busy_s = (double)service->seen_ticks * SECONDS_PER_TICK - raw->busy_s;
	double lag_s = to_seconds(now_ns - raw->at_ns);

	if (raw->busy_s && busy_s > -n_cpus && busy_s < n_cpus * (lag_s + 1))
		return (float)busy_s;
	return raw->step_s ? raw->step_busy_s / raw->step_s * (float)lag_s : 0;
}

/* The file is left alone until a step is due. Whatever it then lacks stays as it was, and ages. */
static bool read_counts(struct source *source, struct raw *snapshot)
{
	struct service *service = source->state;
	int64_t now_ns = clock_boot_ns();
	bool is_due = !service->end_ns || now_ns - service->end_ns > service->step_ns * 3 / 4;
	bool is_new = is_due && load(source, &(struct reason){ 0 });

	if (now_ns - service->seen_ns > BUSY_KEPT_NS) {
		service->seen_ticks = service_busy_ticks(service->stat_fd);
		service->seen_ns = now_ns;
	}
	for (size_t i = 0; i < source->n_counters; i++) {
		struct counter *counter = source->counters[i];
		int end = counter->slot + source->context->machine->topology.count[counter->scope];
		const char *line = is_new ? text_string(&service->text) : "";

		while ((line = next_line_of(line, counter)))
			take_line(source, counter, line);
		counter->step_ns = service->step_ns;
		for (int slot = counter->slot; slot < end; slot++) {
			snapshot[slot] = service->latest[slot];
			snapshot[slot].lag_busy_s = lag_busy_s(source, &snapshot[slot], now_ns);
		}
	}
	return true;
}

static void close_service(struct source *source)
{
	struct service *service = source->state;

	text_free(&service->text);
	if (service->latest)
		file_close(&service->stat_fd);
	free(service->latest);
}

const struct source_ops service_source = {
	.name = "service",
	.needs = USE_SERVICE,
	.state_size = sizeof(struct service),
	.probe = probe,
	.attach = attach,
	.read = read_counts,
	.close = close_service,
};
