#include "source/device/reader_helper.h"

#include "base/c_locale.h"
#include "source/device/gpu_rest.h"

struct server {
	struct board *board;
	struct link link;
	struct gpu_rest rest;
	struct bulletin bulletin;
};

static void release(const struct link *link)
{
	if (link->sensor->driver->release)
		link->sensor->driver->release(link);
}

static void attempt(struct server *server)
{
	const struct link *link = &server->link;
	struct sensor_tally *tally = &server->bulletin.tally;
	struct measurement measurement = measurement_empty();
	struct reason why = { 0 };
	int64_t began_ns = clock_boot_ns();
	enum gpu_access access = gpu_rest_check(&server->rest, began_ns);
	int result = 0;

	if (access == GPU_MAY_BE_READ)
		result = link->sensor->driver->read(link, &measurement, &why);
	else
		release(link);
	if (access == GPU_RESTING)
		result = reason_fail(&why,
				     "it is idle, and is left alone so that it can fall asleep");
	int64_t now_ns = clock_boot_ns();

	server->bulletin.took_ns = now_ns - began_ns;
	if (server->board->taken == server->board->edition)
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

static void publish(struct server *server)
{
	struct board *board = server->board;

	board->copies[(board->edition + 1) % 2] = server->bulletin;
	board->edition++;
}

void reader_serve(const struct helper *helper, const void *link)
{
	struct server server = { .board = helper->shared, .link = *(const struct link *)link };
	const struct sensor *sensor = server.link.sensor;

	c_locale_enter();
	server.link.state = alloc_zeroed(sensor->driver->state_size, 1);
	if (!server.link.state)
		return;
	gpu_rest_open(&server.rest, &server.link, clock_boot_ns());
	do {
		unsigned asked = server.board->asked;
		bool is_awaited = asked != server.bulletin.answered || !server.board->edition;

		server.bulletin.answered = asked;
		attempt(&server);
		publish(&server);
		if (is_awaited)
			helper_ring(helper);
	} while (helper_wait(helper, tally_period_ns(&server.bulletin.tally, sensor)));
	free(server.link.state);
}
