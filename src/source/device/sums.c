#include "source/device/sums.h"

enum { NO_SENSORS = -1 };

/* Several ACPI meters may repeat each other, so one is used. Those of other roles add up. */
static bool is_member(const struct readers *readers, const struct reader *reader, int role)
{
	if ((int)reader->sensor.role != role)
		return false;
	for (const struct reader *other = readers->items;
	     role == ROLE_ACPI_METER && other < readers->items + readers->count; other++)
		if (other->sensor.role == ROLE_ACPI_METER &&
		    (other->has_worked == reader->has_worked ? other < reader : other->has_worked))
			return false;
	return true;
}

/* The most trusted role that has members, all of which work if they must. */
static int choose_role(const struct readers *readers, enum role last, bool must_work)
{
	for (int role = 0; role <= (int)last; role++) {
		size_t members = 0, working = 0;

		for (size_t i = 0; i < readers->count; i++) {
			bool counts = is_member(readers, &readers->items[i], role);

			members += counts;
			working += counts && readers->items[i].has_worked;
		}
		/* The user's own meter is never passed over: its writer may be about to start. */
		if (members && (working == members || !must_work || role == ROLE_ADDED_METER))
			return role;
	}
	return NO_SENSORS;
}

/* If no meter works, one is chosen all the same, so that it is used should it recover. */
void sums_choose_members(struct device *devices, const struct readers *readers)
{
	int whole = choose_role(readers, ROLE_MODULE, true);
	int meter = choose_role(readers, ROLE_SUPPLY, true);

	if (meter == NO_SENSORS)
		meter = choose_role(readers, ROLE_SUPPLY, false);
	for (size_t i = 0; i < readers->count; i++) {
		const struct reader *reader = &readers->items[i];
		struct device *device = &devices[reader->unit];

		device->is_dgpu = reader->sensor.role == ROLE_DISCRETE_GPU;
		device->in_meter = is_member(readers, reader, meter);
		device->covers_cpus = is_member(readers, reader, whole);
		device->in_total = whole == NO_SENSORS ? device->is_dgpu : device->covers_cpus;
	}
}
