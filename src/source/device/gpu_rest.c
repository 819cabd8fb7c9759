#include "source/device/gpu_rest.h"

#include "source/runtime_pm.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define IDLE_SHARE 0.02

/* A pause in the work that is shorter than this costs no figures. */
#define GRACE_NS (3 * NS_PER_S)

/* NVIDIA's driver keeps a countdown of its own, which sysfs does not show. */
#define UNKNOWN_DELAY_MS 20000.0

enum { MAX_DOUBLINGS = 7 };

void gpu_rest_open(struct gpu_rest *rest, const struct link *link, int64_t now_ns)
{
	const char *folder = link->sensor->pci_folder;

	*rest = (struct gpu_rest){
		.status_fd = folder[0] ? root_open(link->root, "%s/" RUNTIME_STATUS, folder) : -1,
		.busy_at_ns = now_ns,
	};
}

enum gpu_access gpu_rest_check(struct gpu_rest *rest, int64_t now_ns)
{
	if (runtime_pm_is_asleep(rest->status_fd)) {
		*rest = (struct gpu_rest){ rest->status_fd, now_ns };
		return GPU_ASLEEP;
	}
	if (now_ns < rest->until_ns)
		return GPU_RESTING;
	if (rest->until_ns)
		*rest = (struct gpu_rest){ rest->status_fd, now_ns, 0,
					   MIN(rest->n_vain_rests + 1, MAX_DOUBLINGS) };
	return GPU_MAY_BE_READ;
}

static bool says(const struct link *link, const char *folder, const char *file, const char *word)
{
	char line[16];

	root_read_line(link->root, line, sizeof(line), "%s/%s/%s", link->sensor->pci_folder, folder,
		       file);
	return strcmp(line, word) == 0;
}

static bool lights_a_display(const struct link *link)
{
	const char *folder = link->sensor->pci_folder;
	struct names cards, connectors = { 0 };
	char connector[SENSOR_PATH_BYTES];
	bool lights = false;

	root_list(link->root, &cards, "card", "%s/drm", folder);
	if (cards.count)
		root_list(link->root, &connectors, "card", "%s/drm/%s", folder, cards.items[0]);
	for (size_t i = 0; i < connectors.count && !lights; i++) {
		snprintf(connector, sizeof(connector), "drm/%s/%s", cards.items[0],
			 connectors.items[i]);
		lights = says(link, connector, "enabled", "enabled") &&
			 !says(link, connector, "dpms", "Off");
	}
	names_free(&connectors);
	names_free(&cards);
	return lights;
}

/* The countdown to sleep, or a negative number for a card that would stay awake anyway. */
static double delay_ms(const struct link *link)
{
	if (!says(link, "power", "control", "auto") ||
	    !says(link, "power", "runtime_status", "active") || lights_a_display(link))
		return -1;
	double ms = sensor_read_number(link->root, NULL, "%s/power/autosuspend_delay_ms",
				       link->sensor->pci_folder);

	return isnan(ms) ? UNKNOWN_DELAY_MS : fmin(ms, INT32_MAX);
}

void gpu_rest_note_load(struct gpu_rest *rest, const struct link *link, double busy_share,
			int64_t now_ns)
{
	if (rest->status_fd < 0 || busy_share > IDLE_SHARE)
		rest->busy_at_ns = now_ns;
	if (now_ns - rest->busy_at_ns < GRACE_NS << rest->n_vain_rests)
		return;
	double ms = delay_ms(link);

	rest->busy_at_ns = now_ns;
	if (ms >= 0)
		rest->until_ns = now_ns + (int64_t)ms * NS_PER_MS + 2 * NS_PER_S;
}
