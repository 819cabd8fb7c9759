/*
 * Stands in for NVML, with NVIDIA's own declarations. A card's number is its PCI bus.
 *
 * Card N idles at 80 + N W. From the time in the file $FAKE_NVML_START on, which is in seconds on
 * the monotonic clock, it draws 620 W more for 2 s in each of three rounds of 2.7 s. Energy steps
 * every 100 ms, as on real cards. Each call that starts or stops the library is added to
 * $FAKE_NVML_LOG, and with $FAKE_NVML_READS each reading of the energy too.
 *
 * These change it: FAKE_NVML_SLOW is the seconds that starting takes, FAKE_NVML_FACTOR multiplies
 * the count, FAKE_NVML_STEP is the seconds between its steps, FAKE_NVML_DENIED has the digits of
 * the cards that are another job's, and FAKE_NVML_MIG hides the load. FAKE_NVML_NODE is a device
 * file that it must be allowed to open, and FAKE_NVML_PID replaces the process 100. Like the real
 * one, it is of no use in a fork of who started it.
 */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <nvml.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NO_COUNTER = 1, GETS_LOST = 3, BLOCKS = 5, RESTARTS = 6, N_CARDS = 8, ROUNDS = 3 };

#define FAULTS_AFTER_S 2.5
#define ROUND_S 2.7
#define BURST_S 2.0
#define BURST_WATTS 620

struct nvmlDevice_st {
	int number;
};

static struct nvmlDevice_st cards[N_CARDS];
static pid_t starter;

static double setting(const char *name, double otherwise)
{
	return getenv(name) ? strtod(getenv(name), NULL) : otherwise;
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double start_s(void)
{
	FILE *file = fopen(getenv("FAKE_NVML_START"), "r");
	char line[64];
	double start = file && fgets(line, sizeof(line), file) ? strtod(line, NULL) : INFINITY;

	if (file)
		fclose(file);
	return start;
}

static void note(const char *call)
{
	FILE *log = fopen(getenv("FAKE_NVML_LOG"), "a");

	if (log) {
		fprintf(log, "%s\n", call);
		fclose(log);
	}
}

static double joules_at(const struct nvmlDevice_st *card, double at_s)
{
	double joules = (80 + card->number) * at_s, start = start_s();

	for (int round = 0; round < ROUNDS; round++)
		joules += BURST_WATTS * fmin(fmax(at_s - start - round * ROUND_S, 0), BURST_S);
	return joules;
}

static int is_busy(void)
{
	double since_s = now_s() - start_s();

	return since_s >= 0 && since_s < ROUNDS * ROUND_S && fmod(since_s, ROUND_S) < BURST_S;
}

static int has_failed(const struct nvmlDevice_st *card, int victim)
{
	return card->number == victim && now_s() > start_s() + FAULTS_AFTER_S;
}

static nvmlReturn_t answer(const struct nvmlDevice_st *card, unsigned *result, unsigned value)
{
	sigset_t all;

	sigfillset(&all);
	while (has_failed(card, BLOCKS))
		sigsuspend(&all);
	*result = value;
	if (starter != getpid())
		return NVML_ERROR_UNKNOWN;
	return has_failed(card, GETS_LOST) ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void)
{
	const char *node = getenv("FAKE_NVML_NODE");

	/* No driver is behind it, which the kernel finds out only after the permissions. */
	if (node && open(node, O_RDWR) < 0 && errno != ENXIO)
		return NVML_ERROR_NO_PERMISSION;
	note("start");
	sleep((unsigned)setting("FAKE_NVML_SLOW", 0));
	starter = starter ? starter : getpid();
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
	note("stop");
	return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
	return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *deviceCount)
{
	*deviceCount = N_CARDS;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
	if (index >= N_CARDS)
		return NVML_ERROR_NOT_FOUND;
	if (getenv("FAKE_NVML_DENIED") && strchr(getenv("FAKE_NVML_DENIED"), '0' + (int)index))
		return NVML_ERROR_NO_PERMISSION;
	cards[index].number = (int)index;
	*device = &cards[index];
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device)
{
	char *bus;

	strtoul(pciBusId, &bus, 16);
	return nvmlDeviceGetHandleByIndex_v2((unsigned)strtoul(bus + 1, NULL, 16), device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length)
{
	snprintf(name, length, "Stand-in %d", device->number);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
	double step_s = setting("FAKE_NVML_STEP", 0.1);
	double joules = joules_at(device, floor(now_s() / step_s) * step_s);
	unsigned unused;

	if (getenv("FAKE_NVML_READS"))
		note("energy");
	if (device->number == NO_COUNTER)
		return NVML_ERROR_NOT_SUPPORTED;
	if (has_failed(device, RESTARTS))
		joules = fmax(joules - joules_at(device, start_s() + FAULTS_AFTER_S), 0);
	*energy = (unsigned long long)(joules * 1e3 * setting("FAKE_NVML_FACTOR", 1));
	return answer(device, &unused, 0);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *power)
{
	return answer(device, power, 1000 * (80 + device->number + BURST_WATTS * is_busy()));
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned int *limit)
{
	return answer(device, limit, 700000);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
	utilization->memory = 7;
	if (getenv("FAKE_NVML_MIG"))
		return NVML_ERROR_NOT_SUPPORTED;
	return answer(device, &utilization->gpu, 100 * is_busy());
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *clock)
{
	return answer(device, clock, type == NVML_CLOCK_GRAPHICS ? 1400 + device->number : 1);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
				      unsigned int *temp)
{
#ifdef nvmlTemperature_v1
	if (device->number == 2)
		return NVML_ERROR_NOT_SUPPORTED;
#endif
	return answer(device, temp, sensorType == NVML_TEMPERATURE_GPU ? 60 + device->number : 1);
}

#ifdef nvmlTemperature_v1
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature)
{
	temperature->temperature =
		temperature->sensorType == NVML_TEMPERATURE_GPU ? 60 + device->number : 1;
	return temperature->version == nvmlTemperature_v1 ? NVML_SUCCESS : NVML_ERROR_UNKNOWN;
}
#endif

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
						       unsigned long long *clocksThrottleReasons)
{
	static const unsigned long long reasons[N_CARDS] = {
		[0] = nvmlClocksThrottleReasonGpuIdle,
		[2] = nvmlClocksThrottleReasonSwPowerCap,
		[4] = nvmlClocksThrottleReasonHwSlowdown |
		      nvmlClocksThrottleReasonHwThermalSlowdown,
		[7] = nvmlClocksThrottleReasonHwSlowdown |
		      nvmlClocksThrottleReasonHwPowerBrakeSlowdown,
	};
	unsigned unused;
	static unsigned n_calls;

	/* Card 1 changes its clock all the time. */
	*clocksThrottleReasons = device->number == 1 && n_calls++ % 2
					 ? nvmlClocksThrottleReasonHwSlowdown
					 : reasons[device->number];
	return answer(device, &unused, 0);
}

/* While card 0 is busy, the processes 100 and 200 share it as three to one. Samples are 100 ms
 * apart. */
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
					     nvmlProcessUtilizationSample_t *utilization,
					     unsigned int *processSamplesCount,
					     unsigned long long lastSeenTimeStamp)
{
	unsigned long long at_us = (unsigned long long)(now_s() * 10) * 100000;

	note("processes");
	if (device->number != 0)
		return NVML_ERROR_NOT_SUPPORTED;
	if (!is_busy() || at_us <= lastSeenTimeStamp)
		return NVML_ERROR_NOT_FOUND;
	utilization[0] = (nvmlProcessUtilizationSample_t){ (unsigned)setting("FAKE_NVML_PID", 100),
							   at_us, .smUtil = 75, .memUtil = 5 };
	utilization[1] =
		(nvmlProcessUtilizationSample_t){ 200, at_us, .smUtil = 25, .memUtil = 90 };
	*processSamplesCount = 2;
	return NVML_SUCCESS;
}
