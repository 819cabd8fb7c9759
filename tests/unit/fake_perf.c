/* The made-up machine's PMUs, with the kernel's rules for groups, multiplexing and hotplug. */
#include "fake.h"

#include "base/parse.h"
#include "os/perf.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/eventfd.h>

enum { MAX_PMUS = 16, FIRST_TYPE = 20, MAX_GROUP = 16 };

/* A RAPL register of 32 bits at 2^-16 J, in perf's unit of 2^-32 J. */
#define RAPL_LAP 0x1p48

static struct pmu {
	char name[32];
	enum scope scope;
	struct cpuset cpus;
} pmus[MAX_PMUS];
static int n_pmus;

/* By descriptor. The fields from `cpu` on are those of a group, and stand at its leader. */
static struct event {
	const struct pmu *pmu; /* NULL for a software event, as is `count` */
	struct fake_count *count;
	double start, value, unread;
	int cpu;
	bool is_enabled, is_dead;
	int64_t enabled_ns, running_ns;
	int members[MAX_GROUP], n_members;
} events[FAKE_FDS];

FAKED(perf_open);
FAKED(perf_enable_group);
FAKED(perf_read);

void fake_perf_reset(void)
{
	n_pmus = 0;
	memset(events, 0, sizeof(events));
}

/* A CPU of the set that is in the same unit as `cpu`, or -1. */
static int find_peer(const struct cpuset *set, int cpu, enum scope scope)
{
	FOR_EACH_IN_CPUSET(other, set)
		if (fake.unit[other][scope] == fake.unit[cpu][scope])
			return other;
	return -1;
}

static void publish_cpus(const struct pmu *pmu)
{
	struct text list = { 0 };

	text_add_cpu_list(&list, &pmu->cpus);
	fake_put(text_string(&list), PMU_DIR "/%s/%s", pmu->name,
		 pmu->scope == SCOPE_CPU ? "cpus" : "cpumask");
	text_free(&list);
}

void fake_perf_gain_cpu(int cpu)
{
	for (struct pmu *pmu = pmus; pmu < pmus + n_pmus; pmu++) {
		if (pmu->scope != SCOPE_CPU && find_peer(&pmu->cpus, cpu, pmu->scope) < 0) {
			cpuset_add(&pmu->cpus, cpu);
			publish_cpus(pmu);
		}
	}
}

void fake_add_pmu(const char *name, enum scope scope, const char *cpus)
{
	struct pmu *pmu = &pmus[n_pmus];
	char type[16];

	*pmu = (struct pmu){ .scope = scope };
	snprintf(pmu->name, sizeof(pmu->name), "%s", name);
	snprintf(type, sizeof(type), "%d", FIRST_TYPE + n_pmus++);
	fake_put(type, PMU_DIR "/%s/type", name);
	fake_put("config:0-7", PMU_DIR "/%s/format/event", name);
	if (cpus) {
		cpuset_parse_list(&pmu->cpus, cpus);
		publish_cpus(pmu);
	} else if (scope == SCOPE_CPU) {
		pmu->cpus = fake.possible;
	}
	FOR_EACH_IN_CPUSET(cpu, &fake.online)
		fake_perf_gain_cpu(cpu);
}

static bool is_energy(const char *name)
{
	return strstr(name, "/energy-");
}

/* An event's code is the index of its count. */
struct fake_count *fake_event(const char *name, const char *cpus, double per_s)
{
	bool is_new = !fake_find_count(name);
	struct fake_count *count = fake_rate(name, cpus, is_energy(name) ? per_s * 0x1p32 : per_s);
	int length = (int)strcspn(name, "/");
	char file[128], terms[32];

	snprintf(file, sizeof(file), PMU_DIR "/%.*s/events%s", length, name, name + length);
	snprintf(terms, sizeof(terms), "event=0x%02x", (unsigned)(count - fake.counts));
	if (is_new)
		fake_put(terms, "%s", file);
	if (is_new && is_energy(name)) {
		fake_put("2.3283064365386962890625e-10", "%s.scale", file);
		fake_put("Joules", "%s.unit", file);
	}
	return count;
}

static bool is_software(const struct pmu *pmu)
{
	return !pmu || strcmp(pmu->name, "msr") == 0;
}

/* A group holds events of at most one PMU that is not software. NULL if it has none. */
static const struct pmu *hardware_of(const struct event *group)
{
	for (int i = 0; i < group->n_members; i++)
		if (!is_software(events[group->members[i]].pmu))
			return events[group->members[i]].pmu;
	return NULL;
}

static int check_event(const struct event *event, const struct event *group)
{
	const struct pmu *pmu = event->pmu, *hardware = group ? hardware_of(group) : NULL;

	if (fake.perf_error)
		return fake.perf_error;
	if (!cpuset_has(&fake.online, event->cpu))
		return -ENODEV;
	if (pmu && pmu->scope == SCOPE_CPU && !cpuset_has(&pmu->cpus, event->cpu))
		return -ENOENT;
	if (pmu && !parse_prefix(event->count->name, pmu->name))
		return -EINVAL;
	if (group &&
	    (group->cpu != event->cpu || (hardware && !is_software(pmu) && pmu != hardware)))
		return -EINVAL;
	return pmu ? event->count->open_error : 0;
}

int __wrap_perf_open(const struct perf_event_attr *attr, int cpu, int leader_fd)
{
	struct event event = { .cpu = cpu };

	if (!fake.is_on)
		return __real_perf_open(attr, cpu, leader_fd);
	if (attr->type >= FIRST_TYPE) {
		event.pmu = &pmus[attr->type - FIRST_TYPE];
		event.count = &fake.counts[attr->config];
		event.start = event.count->value[cpu];
	} else if (attr->type != PERF_TYPE_SOFTWARE) {
		return -ENOENT;
	}
	fake.n_perf_opens++;
	int error = check_event(&event, leader_fd < 0 ? NULL : &events[leader_fd]);
	int fd = error ? error : eventfd(0, EFD_CLOEXEC);

	if (fd < 0)
		return fd;
	struct event *group = &events[leader_fd < 0 ? fd : leader_fd];

	events[fd] = event;
	group->members[group->n_members++] = fd;
	return fd;
}

int __wrap_perf_enable_group(int leader_fd)
{
	if (!fake.is_on)
		return __real_perf_enable_group(leader_fd);
	events[leader_fd].is_enabled = true;
	return 0;
}

void fake_perf_forget(int fd)
{
	events[fd] = (struct event){ 0 };
}

void fake_perf_pass(int64_t ns, bool asleep)
{
	for (struct event *group = events; group < events + FAKE_FDS; group++) {
		if (!group->is_enabled || group->is_dead)
			continue;
		const struct pmu *hardware = hardware_of(group);
		double share = hardware && hardware->scope == SCOPE_CPU ? fake.core_pmu_share : 1;

		if (!asleep || !fake.perf_clock_sleeps) {
			group->enabled_ns += ns;
			group->running_ns += llround((double)ns * share);
		}
		for (int i = 0; i < group->n_members; i++) {
			struct event *member = &events[group->members[i]];

			if (member->count)
				member->unread +=
					member->count->per_s[group->cpu] * to_seconds(ns) * share;
		}
	}
}

/* A group on a cpumask moves within its unit, msr events and all. Any other dies. */
void fake_perf_lose_cpu(int cpu)
{
	for (struct event *group = events; group < events + FAKE_FDS; group++) {
		if (!group->n_members || group->cpu != cpu)
			continue;
		const struct pmu *pmu = hardware_of(group);
		int heir = pmu && cpuset_has(&pmu->cpus, cpu)
				   ? find_peer(&fake.online, cpu, pmu->scope)
				   : -1;

		group->is_dead |= heir < 0;
		group->cpu = heir < 0 ? cpu : heir;
	}
	for (struct pmu *pmu = pmus; pmu < pmus + n_pmus; pmu++) {
		if (pmu->scope == SCOPE_CPU)
			continue;
		pmu->cpus.words[0] &= ~(UINT64_C(1) << cpu);
		publish_cpus(pmu);
	}
	FOR_EACH_IN_CPUSET(other, &fake.online)
		fake_perf_gain_cpu(other);
}

/*
 * The kernel takes the rise of a RAPL register as signed, so one that is read too seldom falls. An
 * event with a range falls by that whenever its register wraps, as those of TPMI do in Linux 6.12.
 */
static uint64_t update(struct event *event)
{
	bool is_narrow = event->count && is_energy(event->count->name);

	event->value += is_narrow ? remainder(event->unread, RAPL_LAP) : event->unread;
	event->unread = 0;
	if (event->count && event->count->range)
		return (uint64_t)llround(fmod(event->start + event->value, event->count->range) -
					 event->start);
	return (uint64_t)llround(event->value);
}

/* A dead group reads without error: as its leader alone, and frozen. */
long __wrap_perf_read(int leader_fd, void *buffer, size_t size)
{
	if (!fake.is_on)
		return __real_perf_read(leader_fd, buffer, size);
	const struct event *group = &events[leader_fd];
	size_t count = group->is_dead ? 1 : group->n_members;
	size_t length = (3 + count) * sizeof(uint64_t);
	uint64_t *words = buffer;

	fake.n_perf_reads++;
	fake_pass_ns(fake.perf_read_ns);
	if (group->count && group->count->read_error)
		return group->count->read_error;
	if (length > size)
		return -ENOSPC;
	*words++ = count;
	*words++ = group->enabled_ns;
	*words++ = group->running_ns;
	for (size_t i = 0; i < count; i++)
		*words++ = update(&events[group->members[i]]);
	if (group->count && group->count->stall_ns) {
		fake_pass_ns(group->count->stall_ns);
		group->count->stall_ns = 0;
	}
	return (long)length;
}
