/* Devices whose power saving is off, and which may so keep a package awake. */
#pragma once

#include "base/reason.h"
#include "os/root.h"

/* The likeliest culprits first. */
enum device_fault {
	DEVICE_LINK_POLICY, /* the kernel keeps every PCIe link awake */
	DEVICE_LINK_BANNED,
	DEVICE_LINK_FIRMWARE, /* L1 is off on a link that the kernel has no say in */
	DEVICE_NO_DRIVER,
	DEVICE_GRAPHICS_AWAKE,
	DEVICE_NVME_AWAKE,
	DEVICE_SATA_AWAKE,
	DEVICE_PCI_AWAKE, /* of a kind that is known to matter */
	DEVICE_USB_AWAKE,
	DEVICE_OTHER_PCI_AWAKE,
	DEVICE_IMPATIENT, /* it tells the chipset that it cannot wait for a deep sleep to end */
	N_DEVICE_FAULTS
};

struct device {
	enum device_fault fault;
	char name[96];  /* such as "network card 0000:02:00.0 (r8169)" */
	char file[160]; /* the one that shows it, if any */
};

struct devices {
	struct device *items; /* in the order of their faults */
	size_t count;
	struct reason why; /* why some could not be examined */
};

/* This may wake devices, so call it after measuring. `gpu_idle_pct` may be NAN. */
void devices_load(struct devices *devices, const struct root *root, double gpu_idle_pct);
void devices_free(struct devices *devices);
