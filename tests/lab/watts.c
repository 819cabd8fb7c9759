/* Prints the packages' power over one second, with nothing but the core. */
#include "column/rows.h"
#include "meter/meter.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	struct reason why = { .cause = "the power could not be measured" };
	struct meter meter;
	struct rows rows = { 0 };
	const struct interval *second = NULL;

	setlocale(LC_ALL, "");
	if (!meter_open(&meter, &(struct meter_config){ 0 }, &why) &&
	    !meter_want(&meter, "pkg_w", &why) && !meter_start(&meter)) {
		meter_begin(&meter);
		sleep(1);
		second = meter_take(&meter);
		rows_init(&rows, &meter.machine.topology, &meter.wanted, SCOPE_SYSTEM);
	}
	if (second)
		rows_fill(&rows, second);
	bool is_known = second && !alloc_failed() && cell_has_value(*rows_at(&rows, SUMMARY_ROW));

	is_known ? printf("%.2f W\n", rows.cells->value) : puts(reason_text(&why).text);
	rows_free(&rows);
	meter_close(&meter);
	return !is_known;
}
