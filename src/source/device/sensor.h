/* A GPU, a meter or a rail: where its figures come from, and what one reading of it gives. */
#pragma once

#include "base/units.h"
#include "machine/device.h"
#include "os/root.h"

/* Over time, the last two are a peak and the bits of device_throttle. The others are means. */
enum level { LEVEL_LIMIT_W, LEVEL_BUSY_SHARE, LEVEL_HZ, LEVEL_CELSIUS, LEVEL_THROTTLE, N_LEVELS };

/* A figure that the sensor does not have is NAN. */
struct measurement {
	double joules; /* a running count */
	double watts;
	double levels[N_LEVELS];
	double critical_w; /* a limit that is never shown */
};

#define measurement_empty() ((struct measurement){ NAN, NAN, { NAN, NAN, NAN, NAN, NAN }, NAN })

/* What a driver has learnt of its sensor. It lasts from one reading to the next. */
struct discovery {
	char name[64];    /* "" unless it knows a better one than the sensor's */
	enum role role;   /* 0 unless it has another than the sensor's */
	bool is_pending;  /* it fails for now, but is worth waiting for */
	unsigned n_cards; /* that its library knows, if it was asked for by index */
	struct gpu_users users;
};

/* The counters that a sensor serves: a package's energies, or a device's own figures. */
enum feed { FEEDS_PKG = 1, FEEDS_CORES = 2, FEEDS_RAM = 4, FEEDS_DEVICE = 8, FEEDS_LEVELS = 16 };

#define NVIDIA_DIR "/sys/bus/pci/drivers/nvidia"
#define NVIDIA_PROC_DIR "/proc/driver/nvidia/gpus"
#define NVIDIA_CONTROL "/dev/nvidiactl"
#define STANDS_STILL "its energy counter stands still"
#define NO_POWER_SENSOR "the card has no power sensor"

enum { SENSOR_PATH_BYTES = 1024 };

enum driver_id {
	DRIVER_FILE,
	DRIVER_ADDED_FILE,
	DRIVER_BATTERY,
	DRIVER_IPMI,
	/* These are of GPUs. */
	DRIVER_NVML,
	DRIVER_AMDGPU,
	DRIVER_INTEL_GPU,
	N_DRIVERS
};

/* It holds no pointer, since it is handed to another program. */
struct sensor {
	enum driver_id driver;
	enum role role;
	char name[64];
	char bus[16];                        /* a GPU's PCI address, where that can be seen */
	unsigned index;                      /* and else its place among its library's */
	char pci_folder[SENSOR_PATH_BYTES];  /* "" without an address */
	char path[SENSOR_PATH_BYTES];        /* the driver's file or folder */
	char factor_path[SENSOR_PATH_BYTES]; /* a file whose number multiplies that one's */
	double scale;                        /* from a file's number to watts or joules */
	bool counts_energy, may_be_zero;     /* said of that file */
	bool counts_more;        /* its counter holds other things than its power does */
	bool is_in_module;       /* a card whose power the modules' sensors contain */
	int64_t found_epoch_ns;  /* of a file of the user's */
	int64_t step_ns;         /* how often the hardware has something new */
	int64_t power_period_ns; /* how often to read its power, where that is integrated */
	unsigned feeds;
	int socket; /* as the firmware numbers it */
	bool wants_users;
	struct reason lack; /* of one that has nothing to read, and so gets no helper */
};

static inline bool sensor_is_gpu(const struct sensor *sensor)
{
	return sensor->driver >= DRIVER_NVML || sensor->role == ROLE_DISCRETE_GPU;
}

struct sensors {
	struct sensor *items;
	size_t count;
	struct sensor dropped; /* takes what is said of one that is not kept */
};

/* A sensor in use. It lives in the sensor's helper process, where a call may block for ever. */
struct link {
	const struct sensor *sensor;
	const struct root *root;
	struct discovery *found;
	void *state; /* driver->state_size bytes, zeroed at first */
};

struct driver {
	const char *name;
	size_t state_size;
	int64_t patience_ns; /* for how long a reading may be late */

	/*
	 * Returns 0, or -1 with the reason why it has neither energy nor power; it may still have
	 * the rest. It opens what it needs, and tries again next time.
	 */
	int (*read)(const struct link *link, struct measurement *measurement, struct reason *why);

	/* Lets go of whatever would keep a GPU awake. Optional. */
	void (*release)(const struct link *link);
};

#define USUAL_PATIENCE_NS (500 * NS_PER_MS)

/* For a read() that fails because the sensor has no such figure. */
#define LACKS(why, cause) (reason_give(why, OBSTACLE_ABSENT, "", "%s", cause), -1)

extern const struct driver nvml_driver, amdgpu_driver, intel_gpu_driver;
extern const struct driver *const drivers[N_DRIVERS];

/* The number in a file, or NAN. `error`, unless it is NULL, gets the negative errno. */
double sensor_read_number(const struct link *link, const char *folder, const char *file,
			  int *error);

/*
 * The watts or joules in the last whole line of a text, such as "451 W 1734000000 us"; or NAN. A
 * scale other than 1 takes the place of the unit's. The text is cut up.
 */
double meter_parse_text(char *text, bool counts_energy, double scale);

/* The joules in the first bytes of AMD's gpu_metrics, or NAN. */
double amd_parse_metrics(const uint8_t *table, size_t size);

/* A BMC's reply starts with its completion code. Returns 0, or -1 with the reason. */
int dcmi_parse_reply(const uint8_t *reply, size_t length, double *watts, struct reason *why);

/* The machine's sensors, the GPUs first, into a zeroed list. The caller frees the items. */
void find_sensors(struct sensors *found, const struct root *root);

/* Gives a reason if there is a power sensor whose meaning is not known. The option may be NULL. */
void find_unknown_sensor(const struct root *root, const char *add_option, struct reason *why);
