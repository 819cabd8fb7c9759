#pragma once

#include "machine/device.h"

enum {
	DEVICE_THROTTLE_THERMAL = 1,
	DEVICE_THROTTLE_POWER = 2,
	DEVICE_THROTTLE_BRAKE = 4,
};
