/*
 * NVIDIA's cards, through the NVML library that comes with their driver. It is loaded only here, in
 * a card's helper process. The tests check these declarations against NVIDIA's header.
 */
#include "source/device/sensor.h"
#include "source/runtime_pm.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/param.h>

#define LIBRARY "libnvidia-ml.so.1"

enum { SUCCESS = 0, UNSUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, BLOCKED = 17 };
enum { GRAPHICS_CLOCK = 0, DIE_SENSOR = 0, MAX_PROCESS_SAMPLES = 1024 };
enum { POWER_CAP = 0x4, SLOWDOWN = 0x8, THERMAL = 0x20 | 0x40, POWER_BRAKE = 0x80 };

struct usage {
	unsigned gpu_pct, memory_pct;
};

struct temperature {
	unsigned version;
	int sensor, celsius;
};

struct process_sample {
	unsigned pid;
	unsigned long long at_us;
	unsigned gpu_pct, memory_pct, encoder_pct, decoder_pct;
};

/* Our name, the rest of NVML's, and the parameters. Each gives a result code. */
#define FUNCTIONS(ROW)                                                                            \
	ROW(start, "Init_v2", void)                                                               \
	ROW(stop, "Shutdown", void)                                                               \
	ROW(find_card, "DeviceGetHandleByPciBusId_v2", const char *address, void **card)          \
	ROW(count_cards, "DeviceGetCount_v2", unsigned *count)                                    \
	ROW(card_at, "DeviceGetHandleByIndex_v2", unsigned index, void **card)                    \
	ROW(name, "DeviceGetName", void *card, char *name, unsigned size)                         \
	ROW(energy, "DeviceGetTotalEnergyConsumption", void *card, unsigned long long *mj)        \
	ROW(power, "DeviceGetPowerUsage", void *card, unsigned *mw)                               \
	ROW(limit, "DeviceGetEnforcedPowerLimit", void *card, unsigned *mw)                       \
	ROW(usage, "DeviceGetUtilizationRates", void *card, struct usage *usage)                  \
	ROW(clock, "DeviceGetClockInfo", void *card, int which, unsigned *mhz)                    \
	ROW(temperature, "DeviceGetTemperature", void *card, int which, unsigned *celsius)        \
	ROW(new_temperature, "DeviceGetTemperatureV", void *card, struct temperature *result)     \
	ROW(reasons, "DeviceGetCurrentClocksEventReasons", void *card, unsigned long long *bits)  \
	ROW(processes, "DeviceGetProcessUtilization", void *card, struct process_sample *samples, \
	    unsigned *count, unsigned long long after_us)

#define DECLARE(member, symbol, ...) int (*member)(__VA_ARGS__);
#define BIND(member, symbol, ...) \
	nvml->member = (__typeof__(nvml->member))dlsym(library, "nvml" symbol);

struct nvml {
	void *card;
	bool is_started, was_slowed;
	struct gpu_users users;
	uint64_t last_serial, last_sample_us;
	const char *(*error_text)(int result);
	FUNCTIONS(DECLARE)
};

/* A library of this machine knows nothing of the cards in a copy of another's files. */
static int load(struct nvml *nvml, const struct root *root, struct reason *why)
{
	const char *chosen = secure_getenv("PWRSTAT_NVML");

	if (!chosen && root->sysroot)
		return reason_fail(why, "NVML is not loaded for a copy of a machine's files");
	/* A static program would crash in a library that was built for another C library. */
	if (!getauxval(AT_BASE))
		return reason_fail(why, "a statically linked pwrstat cannot load " LIBRARY);
	void *library = dlopen(chosen ? chosen : LIBRARY, RTLD_LAZY);

	if (!library) {
		reason_give(why, OBSTACLE_FAULT, "install the NVML library of NVIDIA's driver",
			    "%s", dlerror());
		return -1;
	}
	FUNCTIONS(BIND);
	BIND(error_text, "ErrorString", int);
	if (!nvml->reasons)
		BIND(reasons, "DeviceGetCurrentClocksThrottleReasons", void);
	if (nvml->start && nvml->stop && nvml->error_text && nvml->find_card && nvml->power)
		return 0;
	return reason_fail(why, LIBRARY " lacks functions that every version of NVML has");
}

static int blame(const struct nvml *nvml, int result, struct reason *why)
{
	if (result == UNSUPPORTED)
		return LACKS(why, "the card reports neither energy nor power");
	if (result != NO_PERMISSION && result != NOT_FOUND && result != BLOCKED)
		return reason_fail(why, "NVML says: %s", nvml->error_text(result));
	reason_give(why, OBSTACLE_DENIED, "", "NVML does not let this process see the card");
	return -1;
}

/* Starting NVML wakes every NVIDIA card, and not only the one that is asked about. */
static bool any_card_sleeps(const struct root *root)
{
	FOR_EACH_IN_FOLDER(card, root, "", NVIDIA_DIR)
		if (runtime_pm_is_asleep(root, NVIDIA_DIR, card))
			return true;
	return false;
}

/* A container that was given no card still sees the host's in /proc. */
static int blame_sandbox(const struct link *link, struct reason *why)
{
	if (link->sensor->bus[0] && root_exists(link->root, "/dev/null") &&
	    !root_exists(link->root, NVIDIA_CONTROL))
		reason_give(why, OBSTACLE_DENIED, "", "this process has no " NVIDIA_CONTROL);
	return -1;
}

static int find_card(const struct link *link, struct reason *why)
{
	struct nvml *nvml = link->state;
	char name[97] = "";

	if (!nvml->is_started && any_card_sleeps(link->root))
		return reason_fail(why, "starting NVML would wake another card, which is asleep");
	if (!nvml->is_started && load(nvml, link->root, why) < 0)
		return blame_sandbox(link, why);
	int result = nvml->is_started ? SUCCESS : nvml->start();

	nvml->is_started = result == SUCCESS;
	/* Under WSL the cards have no addresses that Linux can see. */
	if (nvml->is_started && !link->sensor->bus[0] && nvml->count_cards && nvml->card_at) {
		nvml->count_cards(&link->found->n_cards);
		result = nvml->card_at(link->sensor->index, &nvml->card);
	} else if (nvml->is_started) {
		result = nvml->find_card(link->sensor->bus, &nvml->card);
	}
	if (result != SUCCESS) {
		nvml->card = NULL;
		blame(nvml, result, why);
		return nvml->is_started ? -1 : blame_sandbox(link, why);
	}
	if (nvml->name && nvml->name(nvml->card, name, sizeof(name) - 1) == SUCCESS)
		COPY_LINE(link->found->name, name);
	return 0;
}

/*
 * The general slowdown bit is also set along with the two that say why, and for a moment while the
 * clock changes.
 */
static unsigned throttle_bits(struct nvml *nvml, unsigned long long reasons)
{
	bool is_slowed = reasons & SLOWDOWN && !(reasons & THERMAL);
	bool is_braked = reasons & POWER_BRAKE || (is_slowed && nvml->was_slowed);

	nvml->was_slowed = is_slowed;
	return (reasons & THERMAL ? THROTTLE_THERMAL : 0) |
	       (reasons & POWER_CAP ? THROTTLE_POWER : 0) | (is_braked ? THROTTLE_PROCHOT : 0);
}

/* Which of these a card supports differs even within one machine. */
static void read_levels(struct nvml *nvml, struct measurement *measurement)
{
	struct temperature temperature = { sizeof(temperature) | 1 << 24, DIE_SENSOR };
	unsigned long long reasons;
	struct usage usage;
	unsigned number;

	if (nvml->limit && nvml->limit(nvml->card, &number) == SUCCESS && number)
		measurement->levels[LEVEL_LIMIT_W] = number / 1e3;
	if (nvml->usage && nvml->usage(nvml->card, &usage) == SUCCESS && usage.gpu_pct <= 100)
		measurement->levels[LEVEL_BUSY_SHARE] = usage.gpu_pct / 100.0;
	if (nvml->clock && nvml->clock(nvml->card, GRAPHICS_CLOCK, &number) == SUCCESS)
		measurement->levels[LEVEL_HZ] = number * 1e6;
	if (nvml->temperature && nvml->temperature(nvml->card, DIE_SENSOR, &number) == SUCCESS)
		measurement->levels[LEVEL_CELSIUS] = number;
	else if (nvml->new_temperature &&
		 nvml->new_temperature(nvml->card, &temperature) == SUCCESS)
		measurement->levels[LEVEL_CELSIUS] = temperature.celsius;
	if (nvml->reasons && nvml->reasons(nvml->card, &reasons) == SUCCESS)
		measurement->levels[LEVEL_THROTTLE] = throttle_bits(nvml, reasons);
}

/* A newcomer takes the place of whoever has been idle longest. */
static struct gpu_user *place_of(struct nvml *nvml, int pid)
{
	struct gpu_user *users = nvml->users.items, *oldest = users;

	for (size_t i = 0; i < ARRAY_SIZE(nvml->users.items); i++) {
		if (users[i].pid == pid)
			return &users[i];
		if (users[i].last_us < oldest->last_us)
			oldest = &users[i];
	}
	*oldest = (struct gpu_user){ pid, ++nvml->last_serial };
	return oldest;
}

/* The driver samples its processes at a steady pace, so the sum of a process's loads is its use. */
static void read_users(struct nvml *nvml)
{
	struct process_sample samples[MAX_PROCESS_SAMPLES];
	unsigned count = MAX_PROCESS_SAMPLES;

	if (nvml->processes(nvml->card, samples, &count, nvml->last_sample_us) != SUCCESS)
		return;
	for (const struct process_sample *sample = samples;
	     sample < samples + MIN(count, MAX_PROCESS_SAMPLES); sample++) {
		if (!sample->pid)
			continue;
		struct gpu_user *user = place_of(nvml, (int)sample->pid);

		user->use += (uint64_t)sample->gpu_pct + sample->encoder_pct + sample->decoder_pct;
		user->last_us = sample->at_us;
		nvml->last_sample_us = MAX(nvml->last_sample_us, sample->at_us);
	}
}

/* The energy comes last, since the reading is timed by its end. */
static int read_card(const struct link *link, struct measurement *measurement, struct reason *why)
{
	struct nvml *nvml = link->state;
	unsigned long long millijoules;
	unsigned milliwatts;

	if (!nvml->card && find_card(link, why) < 0)
		return -1;
	read_levels(nvml, measurement);
	if (link->sensor->wants_users && nvml->processes) {
		read_users(nvml);
		link->found->users = nvml->users;
	}
	int result = nvml->power(nvml->card, &milliwatts);

	if (result == SUCCESS)
		measurement->watts = milliwatts / 1e3;
	if (nvml->energy && nvml->energy(nvml->card, &millijoules) == SUCCESS)
		measurement->joules = (double)millijoules / 1e3;
	else if (result != SUCCESS)
		return blame(nvml, result, why);
	return 0;
}

static void release(const struct link *link)
{
	struct nvml *nvml = link->state;

	if (nvml->is_started)
		nvml->stop();
	nvml->is_started = false;
	nvml->card = NULL;
}

const struct driver nvml_driver = { "NVML", sizeof(struct nvml), USUAL_PATIENCE_NS, read_card,
				    release };
