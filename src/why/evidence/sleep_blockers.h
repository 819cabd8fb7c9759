/* Devices whose power saving is off, and which may so keep a package awake. */
#pragma once

#include "base/reason.h"
#include "os/root.h"

/* The likeliest culprits first. */
enum blocker_kind {
	BLOCKER_LINK_POLICY, /* the kernel keeps every PCIe link awake */
	BLOCKER_LINK_BANNED,
	BLOCKER_LINK_FIRMWARE, /* L1 is off on a link that the kernel has no say in */
	BLOCKER_NO_DRIVER,
	BLOCKER_GRAPHICS_AWAKE,
	BLOCKER_NVME_AWAKE,
	BLOCKER_SATA_AWAKE,
	BLOCKER_SATA_HOTPLUG, /* the kernel refuses to let such a port's link sleep */
	BLOCKER_PCI_AWAKE,    /* of a kind that is known to matter */
	BLOCKER_USB_AWAKE,
	BLOCKER_OTHER_PCI_AWAKE,
	BLOCKER_LOW_LTR, /* it tells the chipset that it cannot wait for a deep sleep to end */
	N_BLOCKER_KINDS
};

struct sleep_blocker {
	enum blocker_kind kind;
	char name[96];  /* such as "network card 0000:02:00.0 (r8169)" */
	char model[96]; /* as udev knows it, such as "RTL8111 Ethernet Controller"; or empty */
	char file[160]; /* the one that shows it, if any */
};

struct sleep_blockers {
	struct sleep_blocker *items; /* in the order of their kinds */
	size_t count;
	struct reason why; /* why some could not be examined */
};

/* This may wake devices, so call it after measuring. `gpu_idle_pct` may be NAN. */
void sleep_blockers_load(struct sleep_blockers *devices, const struct root *root,
			 double gpu_idle_pct);
void sleep_blockers_free(struct sleep_blockers *devices);
