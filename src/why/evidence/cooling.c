#include "why/evidence/cooling.h"

#include "base/parse.h"

#define THERMAL_DIR "/sys/class/thermal"
#define HWMON_DIR "/sys/class/hwmon"

/* Fans are left alone: asking one for its state runs firmware. */
static void load_device(struct cooling *cooling, const struct root *root, const char *folder)
{
	char type[sizeof(cooling->type)];
	int64_t state = 0;

	root_read_line(root, type, sizeof(type), THERMAL_DIR "/%s/type", folder);
	bool is_offset = strcmp(type, "TCC Offset") == 0;

	if (is_offset || strcmp(type, "Processor") == 0 || strcmp(type, "intel_powerclamp") == 0)
		root_read_i64(root, &state, THERMAL_DIR "/%s/cur_state", folder);
	if (state <= 0)
		return;
	if (is_offset) {
		cooling->tcc_offset_c = state;
	} else if (!cooling->state) {
		parse_one_line(cooling->folder, sizeof(cooling->folder), folder, strlen(folder));
		memcpy(cooling->type, type, sizeof(type));
		cooling->state = state;
	}
}

static int64_t read_tjmax_c(const struct root *root, const char *folder)
{
	char name[32];
	int64_t millidegrees = 0;

	root_read_line(root, name, sizeof(name), HWMON_DIR "/%s/name", folder);
	/* Sensor 1 is the package's, which old processors lack. */
	for (int sensor = 1; sensor <= 2 && !millidegrees && strcmp(name, "coretemp") == 0;
	     sensor++)
		root_read_i64(root, &millidegrees, HWMON_DIR "/%s/temp%d_crit", folder, sensor);
	return millidegrees / 1000;
}

void cooling_load(struct cooling *cooling, const struct root *root)
{
	struct names folders;

	*cooling = (struct cooling){ 0 };
	root_list(root, &folders, "cooling_device", THERMAL_DIR);
	for (size_t i = 0; i < folders.count; i++)
		load_device(cooling, root, folders.items[i]);
	names_free(&folders);
	root_list(root, &folders, "hwmon", HWMON_DIR);
	for (size_t i = 0; i < folders.count && !cooling->tjmax_c; i++)
		cooling->tjmax_c = read_tjmax_c(root, folders.items[i]);
	names_free(&folders);
}
