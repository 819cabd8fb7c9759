/*
 * A library's meter: opening and closing it, its ring of readings, and the thread that keeps its
 * counters from wrapping unseen.
 */
#include "lib/objects.h"
#include "os/pinned.h"
#include "source/service.h"

#include <stdio.h>
#include <sys/mman.h>

/* In place of the core's advice on how to run the pwrstat program. */
#define PRIVILEGE_CURE                                                                   \
	"run as root, or allow it with: sudo sysctl kernel.perf_event_paranoid=0 (read " \
	"PRIVILEGE in pwrstat(3) first)"

static _Thread_local struct reason last;

int fail(int error, const char *cause_format, ...)
{
	va_list args;

	va_start(args, cause_format);
	vsnprintf(last.cause, sizeof(last.cause), cause_format, args);
	va_end(args);
	last.cure[0] = '\0';
	errno = error;
	return -1;
}

static int fail_without_memory(void)
{
	return fail(ENOMEM, "out of memory");
}

int fail_to_measure(const char *key, const struct reason *why)
{
	fail(why->obstacle == OBSTACLE_DENIED ? EACCES : ENODATA, "%s cannot be measured: %s", key,
	     why->cause);
	snprintf(last.cure, sizeof(last.cure), "%s",
		 why->code == REASON_NEEDS_SERVICE ? "start the service, with: " SERVICE_START
						     "; or " PRIVILEGE_CURE
		 : why->code == REASON_NEEDS_ROOT ? PRIVILEGE_CURE
						  : why->cure);
	return -1;
}

const char *pwrstat_cause(void)
{
	return last.cause;
}

const char *pwrstat_cure(void)
{
	return last.cure;
}

static void swap_intervals(struct pwrstat_reading *one, struct pwrstat_reading *other)
{
	struct interval kept = one->interval;

	one->interval = other->interval;
	other->interval = kept;
}

static void insert_before(struct pwrstat_reading *reading, struct pwrstat_reading *next)
{
	reading->previous = next->previous;
	reading->next = next;
	reading->previous->next = next->previous = reading;
}

/* Its time goes to the next reading, so that the regions around it stay whole. */
static void take_out(struct pwrstat_reading *reading)
{
	if (reading->previous->serial) {
		interval_merge(&reading->interval, &reading->next->interval,
			       &reading->meter->core.catalogue);
		swap_intervals(reading, reading->next);
	}
	reading->previous->next = reading->next;
	reading->next->previous = reading->previous;
}

struct pwrstat_reading *pwrstat_reading_new(struct pwrstat_meter *meter)
{
	if (meter_lock(meter) < 0)
		return NULL;
	struct pwrstat_reading *reading = ALLOC(struct pwrstat_reading, 1);

	if (reading) {
		reading->meter = meter;
		interval_init(&reading->interval, &meter->core.catalogue);
		insert_before(reading, meter->present.next);
	}
	if (meter_unlock(meter, 0) == 0)
		return reading;
	pwrstat_reading_free(reading);
	return NULL;
}

bool meter_catch_up(struct pwrstat_meter *meter)
{
	const struct interval *latest = meter_take(&meter->core);

	if (latest)
		interval_merge(&meter->present.interval, latest, &meter->core.catalogue);
	meter->ran_out_of_memory = !latest;
	return latest;
}

int pwrstat_reading_take(struct pwrstat_reading *reading)
{
	struct pwrstat_meter *meter = reading->meter;
	struct pwrstat_reading *present = &meter->present;

	if (meter_lock(meter) < 0)
		return -1;
	meter_set_pace(&meter->core, true, false);
	if (meter_catch_up(meter)) {
		take_out(reading);
		swap_intervals(reading, present);
		interval_clear(&present->interval, &meter->core.catalogue);
		insert_before(reading, present);
		reading->serial = ++meter->n_taken;
	}
	return meter_unlock(meter, 0);
}

void pwrstat_reading_free(struct pwrstat_reading *reading)
{
	if (!reading || !*reading->meter->is_own)
		return;
	pthread_mutex_lock(&reading->meter->lock);
	take_out(reading);
	pthread_mutex_unlock(&reading->meter->lock);
	interval_free(&reading->interval);
	free(reading);
}

#define DEFAULT_COLUMNS "pkg_j,cores_j,gpu_j,ram_j,psys_j"

enum { MAX_LIST_BYTES = 16 << 10 };

int meter_lock(struct pwrstat_meter *meter)
{
	if (!*meter->is_own)
		return fail(EINVAL, "this meter was opened before a fork; open another");
	pthread_mutex_lock(&meter->lock);
	alloc_forget_failure();
	return meter->ran_out_of_memory ? meter_unlock(meter, fail_without_memory()) : 0;
}

int meter_unlock(struct pwrstat_meter *meter, int result)
{
	pthread_mutex_unlock(&meter->lock);
	return alloc_failed() ? fail_without_memory() : result;
}

/*
 * A reading puts the next poll off, so the thread may wake to find nothing due. A meter without
 * readings measures no work, and lets the GPUs sleep.
 */
static void *poll_until_closed(void *argument)
{
	struct pwrstat_meter *meter = argument;

	pthread_mutex_lock(&meter->lock);
	while (!meter->is_closing && !meter->ran_out_of_memory) {
		int64_t due_ns = meter_poll_due_ns(&meter->core);
		struct timespec due = to_timespec(due_ns);

		meter_set_pace(&meter->core, meter->present.next != &meter->present, false);
		if (due_ns > clock_monotonic_ns())
			pthread_cond_timedwait(&meter->closing, &meter->lock, &due);
		else
			meter->ran_out_of_memory = meter_poll(&meter->core) != METER_OK;
	}
	pthread_mutex_unlock(&meter->lock);
	return NULL;
}

static int start_poller(struct pwrstat_meter *meter)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&meter->closing, &attributes);
	int error = -thread_start(&meter->poller, NULL, poll_until_closed, meter);

	meter->has_poller = !error;
	return error ? fail(error, "cannot start a thread: %s", strerror(error)) : 0;
}

static int fail_as(enum meter_status status, const struct reason *why)
{
	if (status == METER_NO_MEMORY)
		return fail_without_memory();
	if (status == METER_BAD_SYSROOT)
		return fail(ENOENT, "PWRSTAT_SYSROOT %s", why->cause);
	return fail(status == METER_NO_MACHINE ? ENODEV : EINVAL, "%s", why->cause);
}

/* Power and energy come from one counter, so asking for either gives both. */
static int want_word(struct meter *core, const char *word)
{
	struct selection members FREED_BY(selection_free) = { 0 };
	struct reason why;

	if (!selection_add_word(&members, &core->columns, word) && !members.count &&
	    !alloc_failed())
		return fail_as(meter_want(core, word, &why), &why);
	for (size_t i = 0, count = members.count; i < count; i++)
		selection_add(&members, members.items[i]->paired);
	for (size_t i = 0; i < members.count && !alloc_failed(); i++)
		meter_want(core, members.items[i]->key, &why);
	return alloc_failed() ? fail_without_memory() : 0;
}

static int require_one(const struct selection *wanted)
{
	const struct column *weightiest = NULL;

	for (EACH_COLUMN(column, wanted)) {
		if (column->availability != UNAVAILABLE)
			return 0;
		if (!weightiest || column->why->obstacle > weightiest->why->obstacle)
			weightiest = column;
	}
	return weightiest ? fail_to_measure(weightiest->key, weightiest->why)
			  : fail(ENODATA, "this machine has none of those columns");
}

/* The host may be large, or have started NVML itself, so devices are read by a program apart. */
extern const unsigned char reader_image[];
extern const size_t reader_image_size;

static int open_core(struct meter *core, const char *columns)
{
	struct names words FREED_BY(names_free) = { 0 };
	struct reason why;

	if (strnlen(columns, MAX_LIST_BYTES) == MAX_LIST_BYTES)
		return fail(EINVAL, "the list of columns has %d bytes or more", MAX_LIST_BYTES);
	names_split(&words, columns, ", \t\r\n");
	if (alloc_failed())
		return fail_without_memory();
	if (!words.count)
		return fail(EINVAL, "the list of columns is empty");
	struct column_request request = { .show = words };
	struct meter_config config = { .sysroot = secure_getenv("PWRSTAT_SYSROOT"),
				       .skips_variants =
					       !column_request_may_need_variants(&request),
				       .reader_image = { reader_image, reader_image_size },
				       .wording.sysroot = "PWRSTAT_SYSROOT" };
	enum meter_status status = meter_open(core, &config, &why);

	if (status != METER_OK)
		return fail_as(status, &why);
	meter_accept_steps(core);
	for (EACH(word, words.items, words.count))
		if (want_word(core, *word) < 0)
			return -1;
	return require_one(&core->wanted);
}

static int start(struct pwrstat_meter *meter)
{
	const int *capacity = meter->core.machine.topology.capacity;

	meter_set_pace(&meter->core, true, false);
	if (meter_start(&meter->core) != METER_OK)
		return fail_without_memory();
	interval_init(&meter->present.interval, &meter->core.catalogue);
	interval_init(&meter->region, &meter->core.catalogue);
	meter->places = ALLOC(struct place, capacity[SCOPE_PACKAGE] + capacity[SCOPE_DEVICE] +
						    capacity[SCOPE_CPU]);
	if (!alloc_failed())
		meter_begin(&meter->core);
	meter->begun_ns = clock_boot_ns();
	return alloc_failed() ? fail_without_memory() : start_poller(meter);
}

/* The kernel clears this flag in a child, so no call has to ask for the process id. */
static bool *new_flag_of_this_process(void)
{
	bool *flag = mmap(NULL, sizeof(*flag), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (flag == MAP_FAILED)
		return NULL;
	madvise(flag, sizeof(*flag), MADV_WIPEONFORK);
	*flag = true;
	return flag;
}

struct pwrstat_meter *pwrstat_meter_open(const char *columns)
{
	alloc_forget_failure();
	struct pwrstat_meter *meter = ALLOC(struct pwrstat_meter, 1);

	if (!meter || !(meter->is_own = new_flag_of_this_process())) {
		free(meter);
		fail_without_memory();
		return NULL;
	}
	meter->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	meter->present.previous = meter->present.next = &meter->present;
	if (open_core(&meter->core, columns ? columns : DEFAULT_COLUMNS) == 0 && start(meter) == 0)
		return meter;
	int error = errno;

	pwrstat_meter_close(meter);
	errno = error;
	return NULL;
}

void pwrstat_meter_close(struct pwrstat_meter *meter)
{
	if (!meter || !*meter->is_own)
		return;
	for (struct pwrstat_reading *at = meter->present.next; at != &meter->present;) {
		at = at->next;
		pwrstat_reading_free(at->previous);
	}
	if (meter->has_poller) {
		pthread_mutex_lock(&meter->lock);
		meter->is_closing = true;
		pthread_cond_signal(&meter->closing);
		pthread_mutex_unlock(&meter->lock);
		pthread_join(meter->poller, NULL);
	}
	text_free(&meter->text);
	free(meter->places);
	for (int scope = 0; scope < N_SCOPES; scope++)
		rows_free(&meter->rows[scope]);
	interval_free(&meter->present.interval);
	interval_free(&meter->region);
	meter_close(&meter->core);
	munmap(meter->is_own, sizeof(*meter->is_own));
	free(meter);
}

const char *pwrstat_version(void)
{
	return PWRSTAT_VERSION;
}
