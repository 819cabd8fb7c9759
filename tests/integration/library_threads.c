/*
 * For ThreadSanitizer: some threads share a meter while others open their own, and the meters' own
 * threads poll, since the counter's range is small.
 */
#include "lib/pwrstat.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { N_THREADS = 4, N_ROUNDS = 20, ROUND_US = 10000 };

static void check(int has_worked)
{
	if (!has_worked)
		errx(1, "%s", pwrstat_cause());
}

static void *measure(void *shared)
{
	struct pwrstat_meter *meter = shared ? shared : pwrstat_meter_open(NULL);

	check(meter != NULL);
	for (int round = 0; round < N_ROUNDS; round++) {
		struct pwrstat_reading *from = pwrstat_reading_new(meter);
		struct pwrstat_reading *to = pwrstat_reading_new(meter);
		double value;

		check(from && to && !pwrstat_reading_take(from));
		usleep(round ? ROUND_US : 20 * ROUND_US);
		check(!pwrstat_reading_take(to) &&
		      !pwrstat_get(from, to, "interval_s", NULL, &value));
		pwrstat_get(from, to, "pkg_j", "package0", &value);
		pwrstat_reading_free(from);
		pwrstat_reading_free(to);
	}
	if (!shared)
		pwrstat_meter_close(meter);
	return NULL;
}

int main(void)
{
	struct pwrstat_meter *meter = pwrstat_meter_open("pkg_j");
	pthread_t threads[N_THREADS];

	check(meter != NULL);
	for (int i = 0; i < N_THREADS; i++)
		check(!pthread_create(&threads[i], NULL, measure, i % 2 ? meter : NULL));
	for (int i = 0; i < N_THREADS; i++)
		pthread_join(threads[i], NULL);
	pwrstat_meter_close(meter);
	puts("done");
	return 0;
}
