/* A GPU, a meter or a rail: where its figures come from, and what one reading of it gives. */
#pragma once

#include "base/reason.h"
#include "base/units.h"
#include "machine/device.h"
#include "os/root.h"

enum level { LEVEL_LIMIT_W, LEVEL_BUSY_SHARE, LEVEL_HZ, LEVEL_CELSIUS, N_LEVELS };

/* A figure that the sensor does not have is NAN. */
struct measurement {
	double joules; /* a running count */
	double watts;
	double levels[N_LEVELS];
	double throttle;               /* the bits of the counter device_throttle */
	char name[64];                 /* "" unless it knows a better one than the sensor's */
	const struct gpu_users *users; /* NULL unless the driver follows them */
};

enum feed { FEEDS_PKG = 1 << 0, FEEDS_CORES = 1 << 1, FEEDS_RAM = 1 << 2 };

#define NVIDIA_DIR "/sys/bus/pci/drivers/nvidia"

enum { SENSOR_PATH_BYTES = 1024 };

struct sensor {
	const struct driver *driver;
	enum role role;
	char name[64];
	char bus[16];                        /* a GPU's PCI address */
	char pci_folder[SENSOR_PATH_BYTES];  /* likewise only a GPU's */
	char path[SENSOR_PATH_BYTES];        /* the driver's file or folder */
	char factor_path[SENSOR_PATH_BYTES]; /* a second file, whose number multiplies the first's
					      */
	double scale;                        /* from a file's number to watts or joules */
	bool counts_energy, may_be_zero;     /* said of that file */
	int64_t step_ns;                     /* how often the hardware has something new */
	int64_t power_period_ns; /* how often to read its power, where that is integrated */
	unsigned feeds;          /* for ROLE_PROCESSOR, as is the socket */
	int socket;
	bool wants_users;
};

struct sensors {
	struct sensor *items;
	size_t count;
};

/* A sensor in use. It lives in the sensor's helper process, where a call may block for ever. */
struct link {
	const struct sensor *sensor;
	const struct root *root;
	void *state; /* driver->state_size bytes, zeroed at first */
};

struct driver {
	const char *name;
	size_t state_size;
	int64_t patience_ns; /* what a reading may take, if that is more than usual */

	/* Returns 0, or -1 with the reason. It opens what it needs, and tries again next time. */
	int (*read)(const struct link *link, struct measurement *measurement, struct reason *why);

	/* Lets go of whatever would keep a GPU awake. Optional. */
	void (*release)(const struct link *link);
};

extern const struct driver nvml_driver, amdgpu_driver, intel_gpu_driver, ipmi_driver,
	hwmon_file_driver, added_file_driver, battery_driver;

/* The number in a file, or NAN. `error`, unless it is NULL, gets the negative errno. */
double sensor_read_number(const struct root *root, int *error, const char *path, ...)
	PRINTF_LIKE(3);

/* A BMC's reply starts with its completion code. Returns 0, or -1 with the reason. */
int dcmi_parse_reply(const uint8_t *reply, size_t length, double *watts, struct reason *why);

/* The machine's sensors, the GPUs first. The caller frees the items. */
struct sensors find_sensors(const struct root *root);

/* A file of the user's, whose number times `scale` is watts or joules. */
struct sensor sensor_for_added_file(const char *path, const char *name, double scale,
				    bool counts_energy);
