/* regions COUNT: prints the microseconds of CPU time for two readings and a figure between them. */
#include "lib/pwrstat.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
	struct pwrstat_meter *meter = pwrstat_meter_open(NULL);
	struct pwrstat_reading *from = meter ? pwrstat_reading_new(meter) : NULL;
	struct pwrstat_reading *to = from ? pwrstat_reading_new(meter) : NULL;
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	clock_t start = clock();
	double joules;

	if (!to)
		errx(1, "%s", pwrstat_cause());
	for (long i = 0; i < count; i++) {
		if (pwrstat_reading_take(from) < 0 || pwrstat_reading_take(to) < 0)
			errx(1, "%s", pwrstat_cause());
		pwrstat_get(from, to, "pkg_j", NULL, &joules);
	}
	printf("%f\n", (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / (double)count);
	pwrstat_meter_close(meter);
	return 0;
}
