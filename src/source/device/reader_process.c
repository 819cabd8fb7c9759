/*
 * The helper process of a reader: it reads its sensor again and again, and publishes the tally.
 *
 * Every reading restarts a GPU's countdown to sleep, so a card that has been idle for a while is
 * left alone for longer than that countdown.
 */
#include "base/text.h"
#include "source/device/reader.h"
#include "source/device/sensor.h"
#include "source/runtime_pm.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

struct gpu_rest {
	int status_fd;
	int64_t busy_at_ns; /* when it was last busy, or could not have slept */
	int64_t until_ns;   /* the end of the present rest; 0 if there is none */
	int n_vain_rests;   /* in a row: something else keeps the card awake */
};

enum gpu_access { GPU_MAY_BE_READ, GPU_ASLEEP, GPU_RESTING };

#define IDLE_SHARE 0.02

/* A pause in the work that is shorter than this costs no figures. */
#define GRACE_NS (3 * NS_PER_S)

/* NVIDIA's driver keeps a countdown of its own, which sysfs does not show. */
#define UNKNOWN_DELAY_MS 20000.0

enum { MAX_DOUBLINGS = 7 };

/* Reads only files that wake nothing. A sensor that is no GPU may always be read. */
static enum gpu_access gpu_rest_check(struct gpu_rest *rest, int64_t now_ns)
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
	char path[SENSOR_PATH_BYTES];

	FOR_EACH_IN_FOLDER(card, link->root, "card", "%s/drm", folder) {
		FOR_EACH_IN_FOLDER(connector, link->root, "card", "%s/drm/%s", folder, card) {
			snprintf(path, sizeof(path), "drm/%s/%s", card, connector);
			if (says(link, path, "enabled", "enabled") &&
			    !says(link, path, "dpms", "Off"))
				return true;
		}
	}
	return false;
}

/* After a reading. A card whose load is not known may be idle. */
static void gpu_rest_note_load(struct gpu_rest *rest, const struct link *link, double busy_share,
			       int64_t now_ns)
{
	if (rest->status_fd < 0 || busy_share > IDLE_SHARE)
		rest->busy_at_ns = now_ns;
	if (now_ns - rest->busy_at_ns < GRACE_NS << rest->n_vain_rests)
		return;
	rest->busy_at_ns = now_ns;
	/* Such a card would stay awake anyway. */
	if (!says(link, "power", "control", "auto") ||
	    !says(link, "power", "runtime_status", "active") || lights_a_display(link))
		return;
	double ms = sensor_read_number(link->root, NULL, "%s/power/autosuspend_delay_ms",
				       link->sensor->pci_folder);

	ms = isnan(ms) ? UNKNOWN_DELAY_MS : fmin(ms, INT32_MAX);
	if (ms >= 0)
		rest->until_ns = now_ns + (int64_t)ms * NS_PER_MS + 2 * NS_PER_S;
}

struct server {
	struct reader_shared *shared;
	struct link link;
	struct gpu_rest rest;
	struct reader_status status;
};

static void attempt(struct server *server)
{
	const struct link *link = &server->link;
	struct sensor_tally *tally = &server->status.tally;
	struct measurement measurement = measurement_empty();
	struct reason why = { 0 };
	int64_t began_ns = clock_boot_ns();
	enum gpu_access access = gpu_rest_check(&server->rest, began_ns);
	int result = 0;

	if (access == GPU_MAY_BE_READ)
		result = link->sensor->driver->read(link, &measurement, &why);
	else if (link->sensor->driver->release)
		link->sensor->driver->release(link);
	if (access == GPU_RESTING)
		result = reason_fail(&why,
				     "it is idle, and is left alone so that it can fall asleep");
	int64_t now_ns = clock_boot_ns();

	server->status.took_ns = now_ns - began_ns;
	if (server->shared->taken == server->shared->sequence)
		tally_clear_window(tally);
	if (access == GPU_ASLEEP)
		tally_add_sleep(tally, link->sensor, now_ns);
	else if (result < 0)
		tally_add_failure(tally, &why, now_ns);
	else
		tally_add(tally, link->sensor, &measurement, now_ns);
	if (access == GPU_MAY_BE_READ)
		gpu_rest_note_load(&server->rest, link, measurement.levels[LEVEL_BUSY_SHARE],
				   now_ns);
}

void reader_serve(const struct helper *helper, const void *link)
{
	struct server server = { .shared = helper->shared, .link = *(const struct link *)link };
	const struct sensor *sensor = server.link.sensor;

	c_locale_enter();
	server.link.state = alloc_zeroed(sensor->driver->state_size, 1);
	if (!server.link.state)
		return;
	server.rest.status_fd =
		sensor->pci_folder[0]
			? root_open(server.link.root, "%s/" RUNTIME_STATUS, sensor->pci_folder)
			: -1;
	server.rest.busy_at_ns = clock_boot_ns();
	do {
		unsigned asked = server.shared->asked;
		bool is_awaited = asked != server.status.answered || !server.shared->sequence;

		server.status.answered = asked;
		attempt(&server);
		server.shared->copies[(server.shared->sequence + 1) % 2] = server.status;
		server.shared->sequence++;
		if (is_awaited)
			helper_notify(helper);
	} while (helper_wait(helper, tally_period_ns(&server.status.tally, sensor)));
	free(server.link.state);
}
