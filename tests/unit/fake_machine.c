/* The made-up machine's time, counts and CPUs. */
#include "fake.h"

#include "os/clock.h"
#include "os/uevent.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>

#define BOOTED_AGO_NS (1000 * NS_PER_S)
#define NEW_YEAR_2026_NS (1767225600 * NS_PER_S)

struct fake fake;
static struct cpuset unannounced;

FAKED(clock_read_ns);
FAKED(clock_tsc);
FAKED(uevent_open);
FAKED(uevent_next_cpu);

void fake_open(void)
{
	fake = (struct fake){ .is_on = true,
			      .awake_ns = BOOTED_AGO_NS,
			      .date_offset_ns = NEW_YEAR_2026_NS - BOOTED_AGO_NS,
			      .perf_read_ns = 10,
			      .core_pmu_share = 1,
			      .privilege = {
				      .is_root = true, .perfmon = true, .sys_admin = true } };
	unannounced = (struct cpuset){ 0 };
	fake_files_open();
	fake_perf_reset();
}

void fake_close(void)
{
	fake_files_close();
	text_free(&fake.out);
	text_free(&fake.err);
	fake.is_on = false;
}

int64_t __wrap_clock_read_ns(clockid_t clock)
{
	int64_t boot_ns = fake.awake_ns + fake.slept_ns;

	if (!fake.is_on || clock == CLOCK_PROCESS_CPUTIME_ID)
		return __real_clock_read_ns(clock);
	if (clock == CLOCK_REALTIME)
		return boot_ns + fake.date_offset_ns;
	return clock == CLOCK_BOOTTIME ? boot_ns : fake.awake_ns;
}

bool __wrap_clock_tsc(uint64_t *ticks)
{
	if (!fake.is_on)
		return __real_clock_tsc(ticks);
	*ticks = (uint64_t)(to_seconds(clock_boot_ns()) * FAKE_TSC_HZ);
	return true;
}

static void pass(int64_t ns, bool asleep)
{
	*(asleep ? &fake.slept_ns : &fake.awake_ns) += ns;
	for (struct fake_count *count = fake.counts; count < fake.counts + fake.n_counts; count++)
		for (int cpu = 0; cpu < FAKE_CPUS; cpu++)
			count->value[cpu] += count->per_s[cpu] * to_seconds(ns);
	fake_perf_pass(ns, asleep);
}

void fake_pass_ns(int64_t ns)
{
	int64_t end_ns = fake.awake_ns + ns;

	for (int64_t due_ns; (due_ns = fake_helpers_due_ns()) < end_ns; fake_helpers_run())
		pass(due_ns - fake.awake_ns, false);
	pass(end_ns - fake.awake_ns, false);
}

void fake_suspend_to_idle(double seconds)
{
	pass((int64_t)(seconds * 1e9), true);
}

/* All CPUs but the first go down and come back, unannounced. */
void fake_suspend_to_ram(double seconds)
{
	struct cpuset online = fake.online;

	for (int cpu = FAKE_CPUS - 1; cpu > 0; cpu--)
		if (cpuset_has(&online, cpu))
			fake_cpu_off(cpu);
	fake_suspend_to_idle(seconds);
	FOR_EACH_IN_CPUSET(cpu, &online)
		fake_cpu_on(cpu);
	unannounced = (struct cpuset){ 0 };
}

struct fake_count *fake_find_count(const char *name)
{
	for (int i = 0; i < fake.n_counts; i++)
		if (strcmp(fake.counts[i].name, name) == 0)
			return &fake.counts[i];
	return NULL;
}

struct fake_count *fake_rate(const char *name, const char *cpus, double per_s)
{
	struct fake_count *count = fake_find_count(name);
	struct cpuset set;

	if (!count) {
		assert(fake.n_counts < FAKE_COUNTS);
		count = &fake.counts[fake.n_counts++];
		snprintf(count->name, sizeof(count->name), "%s", name);
	}
	cpuset_parse_list(&set, cpus);
	FOR_EACH_IN_CPUSET(cpu, &set)
		count->per_s[cpu] = per_s;
	return count;
}

static void put_list(const struct cpuset *set, const char *name)
{
	struct text list = { 0 };

	text_add_cpu_list(&list, set);
	fake_put(text_string(&list), CPU_DIR "/%s", name);
	text_free(&list);
}

static void put_id(int cpu, const char *name, int id)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", id);
	fake_put(number, CPU_DIR "/cpu%d/topology/%s", cpu, name);
}

/* Lists of siblings name only those that are online. */
static void set_online(int cpu, bool online)
{
	struct cpuset siblings = { 0 };
	char file[64];

	fake.online.words[0] &= ~(UINT64_C(1) << cpu);
	fake.online.words[0] |= (uint64_t)online << cpu;
	put_list(&fake.online, "online");
	cpuset_add(&unannounced, cpu);
	FOR_EACH_IN_CPUSET(other, &fake.online)
		if (fake.unit[other][SCOPE_CORE] == fake.unit[cpu][SCOPE_CORE])
			cpuset_add(&siblings, other);
	FOR_EACH_IN_CPUSET(other, &siblings) {
		snprintf(file, sizeof(file), "cpu%d/topology/thread_siblings_list", other);
		put_list(&siblings, file);
	}
}

void fake_add_cpu(int cpu, int package, int die, int core_id)
{
	int *unit = fake.unit[cpu];

	unit[SCOPE_CPU] = cpu;
	unit[SCOPE_PACKAGE] = package;
	unit[SCOPE_DIE] = package * FAKE_CPUS + die;
	unit[SCOPE_CORE] = unit[SCOPE_MODULE] = unit[SCOPE_DIE] * FAKE_CPUS + core_id;
	put_id(cpu, "physical_package_id", package);
	put_id(cpu, "die_id", die);
	put_id(cpu, "core_id", core_id);
	cpuset_add(&fake.possible, cpu);
	put_list(&fake.possible, "possible");
	set_online(cpu, true);
}

void fake_cpu_off(int cpu)
{
	set_online(cpu, false);
	fake_files_forget_cpu(cpu);
	fake_perf_lose_cpu(cpu);
}

void fake_cpu_on(int cpu)
{
	set_online(cpu, true);
	fake_perf_gain_cpu(cpu);
}

int __wrap_uevent_open(void)
{
	if (!fake.is_on)
		return __real_uevent_open();
	unannounced = (struct cpuset){ 0 };
	return fake.uevents_are_off ? -EPERM : eventfd(0, EFD_CLOEXEC);
}

int __wrap_uevent_next_cpu(int fd)
{
	if (!fake.is_on)
		return __real_uevent_next_cpu(fd);
	int cpu = cpuset_next(&unannounced, 0);

	if (cpu < 0)
		return UEVENT_NONE;
	unannounced.words[0] &= ~(UINT64_C(1) << cpu);
	return fake.uevents_overflow ? UEVENT_OVERFLOW : cpu;
}
