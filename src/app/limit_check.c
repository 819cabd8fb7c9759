#include "app/limit_check.h"

/* Among the inputs of Limit%. */
enum { LOWEST_LIMIT = 1, ENABLED_LIMIT = 2 };

void limit_check_init(struct limit_check *check, struct columns *columns)
{
	struct column *limit = columns_built_in(columns, "pkg_limit_pct");
	struct column *watts = columns_built_in(columns, "pkg_w");
	struct selection both = { 0 };

	if (limit->availability != AVAILABLE || !limit->inputs[ENABLED_LIMIT] ||
	    !limit->inputs[ENABLED_LIMIT]->wanted ||
	    column_probe(watts, columns->catalogue) != AVAILABLE)
		return;
	selection_add(&both, limit);
	selection_add(&both, watts);
	rows_init(&check->rows, columns->catalogue->topology, &both, SCOPE_PACKAGE);
	selection_free(&both);
	check->limit = limit;
}

void limit_check_free(struct limit_check *check)
{
	rows_free(&check->rows);
	check->limit = NULL;
}

static bool is_refuted(const struct limit_check *check, const struct interval *interval, int unit)
{
	const struct counter *lowest = check->limit->inputs[LOWEST_LIMIT];
	const struct counter *enabled = check->limit->inputs[ENABLED_LIMIT];
	int row = check->rows.row_of[enabled->scope][unit];

	return row && reading_amount(interval_reading(interval, enabled, unit), enabled) == 0 &&
	       reading_amount(interval_reading(interval, lowest, unit), lowest) > 0 &&
	       cell_has_value(rows_cell(&check->rows, row, "pkg_w")) &&
	       !cell_has_value(rows_cell(&check->rows, row, check->limit->key));
}

void limit_check_sample(struct limit_check *check, const struct interval *interval,
			struct notices *notices)
{
	if (!check->limit)
		return;
	int n_units = check->rows.topology->count[check->limit->inputs[ENABLED_LIMIT]->scope];

	rows_fill(&check->rows, interval);
	for (int unit = 0; unit < n_units; unit++) {
		if (is_refuted(check, interval, unit)) {
			notices_add(notices, "Limit%% is missing while a package draws over a "
					     "tenth more than its power limit, since the kernel "
					     "does not tell whether that limit is off or locked; "
					     "PKG_%% shows whether it holds the package back");
			limit_check_free(check);
			return;
		}
	}
}
