#include "who/energy.h"

#include "base/units.h"
#include "who/watch.h"

#include <math.h>

/* A GPU that is busier than this has users, even if none of them can be seen. */
#define UNSEEN_BUSY_PCT 1.0

static const struct reason *want(struct meter *meter, const char *key)
{
	struct column *column = columns_built_in(&meter->columns, key);

	if (column_probe(column, &meter->catalogue) == UNAVAILABLE)
		return column->why;
	column_want(column, &meter->catalogue);
	return NULL;
}

const struct reason *who_want_energy(struct meter *meter)
{
	return want(meter, "pkg_j");
}

bool who_want_gpus(struct meter *meter)
{
	for (int device = 0; device < meter->machine.topology.count[SCOPE_DEVICE]; device++)
		meter->machine.topology.devices[device].wants_users = true;
	if (want(meter, "dgpu_j") || want(meter, "device_j"))
		return false;
	want(meter, "device_busy_pct");
	return true;
}

static void add_if_wanted(struct selection *selection, const struct meter *meter, const char *key)
{
	struct column *column = columns_built_in(&meter->columns, key);

	if (column->availability > UNAVAILABLE && column->inputs[0]->wanted)
		selection_add(selection, column);
}

static bool is_domain(const struct topology *topology, int device)
{
	return topology_device_is_in(topology, device, DEVICES_DISCRETE_GPUS);
}

void energy_open(struct energy *energy, struct meter *meter, bool with_gpus)
{
	const struct topology *topology = &meter->machine.topology;
	struct selection packages = { 0 }, devices = { 0 };

	*energy = (struct energy){ .topology = topology };
	add_if_wanted(&packages, meter, "pkg_j");
	if (packages.count)
		rows_init_by(&energy->packages, topology, &packages, BY_PACKAGE);
	if (with_gpus)
		add_if_wanted(&devices, meter, "device_j");
	if (devices.count) {
		add_if_wanted(&devices, meter, "device_busy_pct");
		rows_init_by(&energy->devices, topology, &devices, BY_DEVICE);
	}
	for (int row = FIRST_ROW; row < energy->devices.n_rows; row++)
		if (is_domain(topology, energy->devices.group_of_row[row]))
			*APPEND(energy->gpus, energy->n_gpus) =
				&topology->devices[energy->devices.group_of_row[row]];
	energy->idles = ALLOC(struct idle_model, topology->count[SCOPE_PACKAGE] + energy->n_gpus);
	selection_free(&packages);
	selection_free(&devices);
}

void energy_close(struct energy *energy)
{
	rows_free(&energy->packages);
	rows_free(&energy->devices);
	free((void *)energy->gpus);
	free(energy->idles);
}

/* Both return whether the sum is known: where one domain's energy is missing, so is the sum. */
static bool read_packages(struct rows *rows, struct usage *usage, const struct interval *interval)
{
	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows; row++)
		usage->domains[usage_package(usage, rows->group_of_row[row])].joules +=
			rows_at(rows, row)->value;
	return cell_has_value(*rows_at(rows, SUMMARY_ROW));
}

/* The card's own figure of its load covers the processes that have gone, or are not told of. */
static void weigh_gpu(struct usage *usage, int domain, struct cell busy_pct)
{
	struct domain_usage *gpu = &usage->domains[domain];
	double seconds = to_seconds(usage->length_ns);

	if (gpu->work == 0 && busy_pct.value > UNSEEN_BUSY_PCT)
		usage_row(usage, USAGE_UNKNOWN, 0, UNSEEN_NAME)->shares[domain].work = 1;
	gpu->work = gpu->busy_s = cell_has_value(busy_pct) ? seconds * busy_pct.value / 100
							   : fmin(gpu->busy_s, seconds);
}

static bool read_gpus(struct rows *rows, struct usage *usage, const struct interval *interval)
{
	int domain = usage->n_packages;
	bool is_whole = true;

	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows && domain < usage->n_domains; row++) {
		const struct cell *cells = rows_at(rows, row);

		if (!is_domain(rows->topology, rows->group_of_row[row]))
			continue;
		is_whole &= cell_has_value(cells[0]);
		usage->domains[domain].joules = cells[0].value;
		weigh_gpu(usage, domain++, rows->columns.count > 1 ? cells[1] : (struct cell){ 0 });
	}
	return is_whole;
}

static void learn_idle_power(struct energy *energy, struct usage *usage, int index)
{
	struct domain_usage *domain = &usage->domains[index];
	struct domain_load load = { usage_measured_s(usage, index), domain->joules, domain->work,
				    domain->busy_s };
	bool is_package = index < usage->n_packages;

	if (load.seconds == 0 || domain->has_a_gap || (is_package && usage->idle_is_given))
		return;
	idle_model_add(&energy->idles[index], &load);
	double watts = idle_model_watts(
		&energy->idles[index],
		is_package ? energy->topology->count[SCOPE_CPU] / usage->n_packages : 1);

	if (!isnan(watts))
		domain->idle_w = watts;
}

void energy_take(struct energy *energy, struct usage *usage, const struct interval *interval)
{
	if (energy->packages.n_rows && read_packages(&energy->packages, usage, interval))
		usage->measured_s = to_seconds(interval->length_ns);
	if (energy->n_gpus && read_gpus(&energy->devices, usage, interval))
		usage->gpu_measured_s = to_seconds(interval->length_ns);
	for (int domain = 0; domain < usage->n_domains; domain++)
		learn_idle_power(energy, usage, domain);
}
