/* A GPU or a meter, as plain data. Each is a unit of SCOPE_DEVICE, and has no CPU. */
#pragma once

#include "base/reason.h"

enum { MAX_DEVICES = 256 };

enum device_kind { DEVICE_GPU, DEVICE_METER };

/* How a sensor's watts stand to the machine's. */
enum role {
	/* The whole machine, the most trusted first. */
	ROLE_ADDED_METER,
	ROLE_ACPI_METER,
	ROLE_FIRMWARE_METER,
	ROLE_BMC,
	ROLE_SUPPLY,
	ROLE_BATTERY,

	/* Together these hold the processors and the GPUs, but not the whole machine. */
	ROLE_MODULE,

	ROLE_DISCRETE_GPU,
	ROLE_INSIDE,    /* it overlaps something else, or nothing says whether it does */
	ROLE_PROCESSOR, /* it has no row of its own, and feeds a package's energy */
	N_ROLES
};

/* As recordings and the text of a coverage spell them. */
extern const char *const role_names[N_ROLES];

/* The processes that used a GPU most recently, where only the card's own library tells of them. */
struct gpu_users {
	struct gpu_user {
		int pid;          /* 0 in a free place */
		uint64_t serial;  /* new whenever the place changes hands */
		uint64_t use;     /* so far, in units of the card's own */
		uint64_t last_us; /* the time of its latest sample */
	} items[64];
};

struct device {
	enum device_kind kind;
	enum role role;
	char id[16];     /* "gpu0", "meter0" */
	char name[64];   /* safe on one line of any output */
	char bus[16];    /* a PCI address such as "0000:17:00.0", or "" */
	char source[16]; /* "NVML", "hwmon" */

	/* These are settled for the run when a counter of the devices is first probed. */
	struct reason why;  /* if it gives nothing */
	bool is_dgpu;       /* it is part of dgpu_w */
	bool in_meter;      /* it is part of meter_w */
	bool in_total;      /* it is part of total_w */
	bool covers_cpus;   /* its power contains that of the processors */
	bool is_integrated; /* its energy is worked out from readings of power */
	int64_t step_ns;    /* how often it has a new figure; 0 if that is not known */

	bool wants_users;       /* may be set before the first probe */
	struct gpu_users users; /* as of the last sample, like those below */
	double mean_w, mean_s;  /* of the readings since, or NAN, or 0 if any lapsed; their span */
	bool is_left_alone;     /* it sleeps or is about to, and nothing of it may be read */
	bool was_belied;        /* this sample is the first to know that its energy counter lies */
};

/* What holds a processor or a device back. Their columns' values are made of the first three. */
enum throttle {
	THROTTLE_THERMAL = 1 << 0,
	THROTTLE_POWER = 1 << 1,
	THROTTLE_PROCHOT = 1 << 2,
	THROTTLE_MEMORY = 1 << 3, /* the memory's own power limit */
	THROTTLES_OF_CHIP = THROTTLE_THERMAL | THROTTLE_POWER | THROTTLE_PROCHOT,
};

/* In the counter device_throttle, beside those three. */
enum { DEVICE_ASLEEP = 1 << 3 };

/* A meter that reads less than this share of its parts does not contain them. */
#define LEAST_SHARE_OF_PARTS 0.9

/* Which devices a sum is made of. */
enum device_set {
	DEVICES_DISCRETE_GPUS = 1,
	DEVICES_METERS,
	DEVICES_IN_TOTAL,
	DEVICES_WHOLE, /* those in the total, provided that they contain the processors */
};
