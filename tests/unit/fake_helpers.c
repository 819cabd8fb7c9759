/*
 * The devices' helpers on the made-up clock, once a test has set fake.before_helper. Each is a
 * thread that runs only while whoever gave it its turn waits, and its readings take no time.
 */
#include "fake.h"

#include "os/helper.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>

/* Only a sanitized build has these. */
extern void ignore_leaks(void) __asm__("__lsan_disable") __attribute__((weak));
extern void check_leaks(void) __asm__("__lsan_enable") __attribute__((weak));

static struct fake_helper {
	struct helper helper;
	void (*run)(const struct helper *helper);
	pthread_t id;
	sem_t its_turn, has_paused;
	int64_t wakes_ns;
	bool is_stopped;
} helpers[16];

static _Thread_local struct fake_helper *self;

FAKED(helper_start);
FAKED(helper_stop);
FAKED(helper_notify);
FAKED(helper_wait);

static struct fake_helper *fake_of(const struct helper *helper)
{
	return helper->shared ? FIND_ROW(helpers, it->helper.shared == helper->shared) : NULL;
}

/* A real helper is a process, and leaves what its driver holds to its end. */
static void *begin(void *helper)
{
	self = helper;
	sem_wait(&self->its_turn);
	if (ignore_leaks)
		ignore_leaks();
	self->run(&self->helper);
	if (check_leaks)
		check_leaks();
	return NULL;
}

static void give_turn(struct fake_helper *helper)
{
	fake.before_helper();
	sem_post(&helper->its_turn);
	sem_wait(&helper->has_paused);
}

int64_t fake_helpers_due_ns(void)
{
	int64_t due_ns = INT64_MAX;

	for (EACH(helper, helpers, ARRAY_SIZE(helpers)))
		if (helper->helper.shared && !self)
			due_ns = MIN(due_ns, helper->wakes_ns);
	return due_ns;
}

void fake_helpers_run(void)
{
	for (EACH(helper, helpers, ARRAY_SIZE(helpers)))
		if (helper->helper.shared && helper->wakes_ns <= fake.awake_ns)
			give_turn(helper);
}

int __wrap_helper_start(struct helper *helper, const struct helper_job *job)
{
	if (!fake.is_on || !fake.before_helper)
		return __real_helper_start(helper, job);
	struct fake_helper *new = FIND_ROW(helpers, !it->helper.shared);
	void *shared = malloc(job->shared_size);

	if (!new || !shared)
		abort();
	*helper = (struct helper){ memcpy(shared, job->shared, job->shared_size) };
	*new = (struct fake_helper){ *helper, job->run };
	sem_init(&new->its_turn, 0, 0);
	sem_init(&new->has_paused, 0, 0);
	if (pthread_create(&new->id, NULL, begin, new))
		abort();
	give_turn(new);
	return 0;
}

void __wrap_helper_stop(struct helper *helper)
{
	struct fake_helper *played = fake_of(helper);

	if (!played) {
		__real_helper_stop(helper);
		return;
	}
	played->is_stopped = true;
	sem_post(&played->its_turn);
	pthread_join(played->id, NULL);
	free(helper->shared);
	*helper = played->helper = (struct helper){ 0 };
}

/* The helper answers at once, so the other side has nothing to be told. */
void __wrap_helper_notify(const struct helper *helper)
{
	struct fake_helper *played = fake_of(helper);

	if (!played)
		__real_helper_notify(helper);
	else if (!self)
		give_turn(played);
}

bool __wrap_helper_wait(const struct helper *helper, int64_t timeout_ns)
{
	if (!fake_of(helper))
		return __real_helper_wait(helper, timeout_ns);
	if (!self) {
		fake_pass_ns(timeout_ns);
		return true;
	}
	self->wakes_ns = fake.awake_ns + timeout_ns;
	sem_post(&self->has_paused);
	sem_wait(&self->its_turn);
	return !self->is_stopped;
}
