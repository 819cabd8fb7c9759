/*
 * The helper process of a reader: it reads its sensor again and again, and publishes the tally.
 *
 * Every reading restarts a GPU's countdown to sleep, so a card that can sleep and has been idle for
 * a while is left alone for longer than that countdown.
 */
#include "source/device/reader.h"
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

#define LONGEST_PERIOD_NS (60 * NS_PER_S)

/* While work is measured, the means of a GPU's levels get about this many readings, or more. */
enum { READINGS_OF_WORK = 100 };

struct server {
	struct reader_shared *shared;
	struct link link;
	struct reader_status status;
	int64_t began_ns, slept_ns;
	struct rest {
		int64_t busy_at_ns; /* when it was last busy, or could not have slept */
		int64_t until_ns;   /* the end of the present rest; 0 if there is none */
		int n_vain;         /* in a row: something else keeps the card awake */
	} rest;
};

static bool says(const struct link *link, const char *folder, const char *file, const char *word)
{
	char line[16];

	root_read_line(link->root, line, sizeof(line), "%s/%s/%s", link->sensor->pci_folder, folder,
		       file);
	return strcmp(line, word) == 0;
}

/* 0 if the card cannot sleep. */
static int64_t rest_length_ns(const struct link *link)
{
	const struct sensor *card = link->sensor;
	char line[SENSOR_PATH_BYTES];

	if (!card->pci_folder[0] || !says(link, "power", "control", "auto") ||
	    !says(link, "power", "runtime_status", "active"))
		return 0;
	/* Ubuntu allows every NVIDIA card to sleep, but the driver lets few do so. */
	if (card->driver == DRIVER_NVML &&
	    (root_read_line(link->root, line, sizeof(line), NVIDIA_PROC_DIR "/%s/power",
			    card->bus) < 0 ||
	     !name_fits(line, "Runtime D3 status:*Enabled*")))
		return 0;
	/* Nor does a card sleep while it lights a display. */
	FOR_EACH_IN_FOLDER(node, link->root, "card", "%s/drm", card->pci_folder) {
		FOR_EACH_IN_FOLDER(plug, link->root, "card", "%s/drm/%s", card->pci_folder, node) {
			snprintf(line, sizeof(line), "drm/%s/%s", node, plug);
			if (says(link, line, "enabled", "enabled") &&
			    !says(link, line, "dpms", "Off"))
				return 0;
		}
	}
	double ms = sensor_read_number(link, card->pci_folder, "power/autosuspend_delay_ms", NULL);

	ms = isnan(ms) ? UNKNOWN_DELAY_MS : fmin(ms, INT32_MAX);
	return ms < 0 ? 0 : (int64_t)ms * NS_PER_MS + 2 * NS_PER_S;
}

/* The tally, told of any suspend, and with a new window if a sample has taken the old one. */
static struct sensor_tally *open_tally(struct server *server)
{
	int64_t slept_ns = clock_boot_ns() - clock_monotonic_ns();

	server->status.tally.slept_ns += slept_ns - server->slept_ns;
	server->slept_ns = slept_ns;
	if (server->shared->taken == server->shared->sequence)
		server->status.tally.window = (struct window){ 0 };
	return &server->status.tally;
}

static void read_sensor(struct server *server)
{
	const struct link *link = &server->link;
	struct rest *rest = &server->rest;
	struct measurement measurement = measurement_empty();
	struct reason why = { 0 };
	int64_t began_ns = clock_boot_ns();
	bool has_failed = drivers[link->sensor->driver]->read(link, &measurement, &why) < 0;
	int64_t now_ns = clock_boot_ns();
	double busy_share = measurement.levels[LEVEL_BUSY_SHARE];

	server->status.took_ns = now_ns - began_ns;
	tally_add(open_tally(server), link->sensor, &measurement, has_failed ? &why : NULL, now_ns);
	/* A card that works but hides its load, as under MIG, may be busy. */
	if (server->shared->measures_work ||
	    (isnan(busy_share) ? !has_failed : busy_share > IDLE_SHARE))
		rest->busy_at_ns = now_ns;
	if (now_ns - rest->busy_at_ns < GRACE_NS << rest->n_vain)
		return;
	int64_t length_ns = rest_length_ns(link);

	rest->busy_at_ns = now_ns;
	rest->until_ns = length_ns ? now_ns + length_ns : 0;
}

static void attempt(struct server *server)
{
	const struct link *link = &server->link;
	const struct driver *driver = drivers[link->sensor->driver];
	struct rest *rest = &server->rest;
	const char *pci_folder = link->sensor->pci_folder;
	bool is_asleep = *pci_folder && runtime_pm_is_asleep(link->root, pci_folder, ".");
	int64_t now_ns = clock_boot_ns();

	if (server->shared->measures_work)
		rest->until_ns = 0;
	if (is_asleep)
		*rest = (struct rest){ now_ns };
	else if (rest->until_ns && now_ns >= rest->until_ns)
		*rest = (struct rest){ now_ns, .n_vain = MIN(rest->n_vain + 1, MAX_DOUBLINGS) };
	if (!is_asleep && !rest->until_ns) {
		read_sensor(server);
		return;
	}
	if (driver->release)
		driver->release(link);
	/* Intel's driver may keep a card out of D3cold, and its counter then runs on. */
	if (!is_asleep ||
	    (link->sensor->driver == DRIVER_INTEL_GPU && says(link, ".", "power_state", "D3hot")))
		tally_add_rest(open_tally(server), is_asleep);
	else
		tally_add_sleep(open_tally(server), link->sensor, clock_boot_ns());
}

/* The time until the next reading, unless a sample asks for one sooner. */
static int64_t period_ns(const struct server *server)
{
	const struct sensor *sensor = server->link.sensor;
	const struct reader_status *status = &server->status;
	const struct sensor_tally *tally = &status->tally;

	if (status->is_glimpsed)
		return LONGEST_PERIOD_NS;
	if (tally->state == SENSOR_FAILING)
		return status->found.is_pending ? sensor->power_period_ns : NS_PER_S;
	if (tally->state == SENSOR_AWAKE && tally->is_integrated)
		return sensor->power_period_ns;
	int64_t longest_ns = sensor_is_gpu(sensor) ? CARD_PERIOD_NS : LONGEST_PERIOD_NS;

	if (tally->state != SENSOR_AWAKE || tally->audit.is_running ||
	    status->took_ns >= SLOW_READING_NS)
		longest_ns = WATCH_PERIOD_NS;
	/* A card's load is held against its users', which takes many glimpses in each sample. */
	if (sensor->wants_users)
		longest_ns = MIN(longest_ns, MAX(server->shared->sample_ms * NS_PER_MS / 20,
						 WATCH_PERIOD_NS / 4));
	if (!server->shared->measures_work || !sensor_is_gpu(sensor))
		return longest_ns;
	return MIN(MAX((tally->at_ns - server->began_ns) / READINGS_OF_WORK, WATCH_PERIOD_NS / 2),
		   longest_ns);
}

void reader_serve(const struct helper *helper)
{
	struct reader_shared *shared = helper->shared;
	const struct sensor sensor = shared->sensor;
	struct root root = { shared->sysroot[0] ? shared->sysroot : NULL };
	struct server server = { shared,
				 { &sensor, &root, &server.status.found },
				 .status = shared->copies[0] };
	struct reader_status *status = &server.status;

	c_locale_enter();
	server.link.state = alloc_zeroed(drivers[sensor.driver]->state_size, 1);
	if (!server.link.state)
		return;
	server.rest.busy_at_ns = server.began_ns = clock_boot_ns();
	server.slept_ns = server.began_ns - clock_monotonic_ns();
	do {
		unsigned asked = shared->asked;
		bool is_awaited = asked != status->answered || status->found.is_pending;

		status->answered = asked;
		attempt(&server);
		status->is_glimpsed = shared->may_glimpse && !status->tally.has_count;
		shared->copies[(shared->sequence + 1) % 2] = *status;
		shared->sequence++;
		if (is_awaited)
			helper_notify(helper);
	} while (helper_wait(helper, period_ns(&server)));
	free(server.link.state);
}
