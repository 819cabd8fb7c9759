/*
 * Samples with real threads for ThreadSanitizer, one of which is always late. It ends only once the
 * others have given many results, however long a busy machine makes that take.
 */
#include "base/units.h"
#include "os/clock.h"
#include "os/pinned.h"
#include "source/prefetch.h"

#include <unistd.h>

enum { N_CPUS = 12, SLOW_CPU = 5, ENOUGH_RESULTS = 1000 };

#define PERIOD_NS (10 * NS_PER_MS)

static void fetch(const void *is_slow, void *read_at_ns)
{
	if (is_slow)
		usleep(PERIOD_NS * 3 / 2 / NS_PER_US);
	*(int64_t *)read_at_ns = clock_monotonic_ns();
}

int main(void)
{
	struct cpu cpus[N_CPUS];
	struct unit cores[N_CPUS];
	struct machine machine = {
		.topology = { .cpus = cpus, .units[SCOPE_CORE] = cores, .count[SCOPE_CPU] = N_CPUS }
	};
	struct prefetch *prefetch = prefetch_open(&machine, PERIOD_NS);
	const struct prefetch_read *reads[N_CPUS];
	int64_t deadline_ns = clock_monotonic_ns();
	int n_results = 0, n_stale = 0;
	struct cpuset allowed;
	sem_t never;

	sem_init(&never, 0, 0);
	pinned_allowed_cpus(&allowed);
	for (int cpu = 0, number = -1; cpu < N_CPUS; cpu++) {
		number = cpuset_next(&allowed, number + 1);
		number = number < 0 ? cpuset_next(&allowed, 0) : number;
		cpus[cpu] = (struct cpu){ .number = number, .unit[SCOPE_CORE] = cpu };
		cores[cpu] = (struct unit){ .first_cpu = cpu };
		reads[cpu] = prefetch_add(prefetch, cpu, fetch, cpu == SLOW_CPU ? cpus : NULL,
					  sizeof(int64_t));
	}
	while (n_results < ENOUGH_RESULTS) {
		while (deadline_ns <= clock_monotonic_ns())
			deadline_ns += PERIOD_NS;
		prefetch_expect(prefetch, deadline_ns, NULL);
		semaphore_wait_until(&never, deadline_ns);
		prefetch_begin(prefetch, deadline_ns, 0);
		for (int cpu = 0; cpu < N_CPUS; cpu++) {
			const int64_t *read_at_ns = prefetch_result(prefetch, reads[cpu]);

			n_results += read_at_ns != NULL;
			n_stale += read_at_ns && *read_at_ns < deadline_ns;
		}
	}
	prefetch_close(prefetch);
	return n_stale > 0;
}
