/* pwrstat as a process of the made-up machine: a thread that takes turns with the test. */
#include "fake.h"

#include "app/process.h"
#include "app/subcommand.h"
#include "app/wait.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { ROOM_FOR_OUTPUT = 1 << 20 };

static struct process {
	pthread_t thread;
	sem_t its_turn, tests_turn;
	struct names argv;
	int64_t until_ns;
	int signal, status;
	bool is_running;
} process;

extern const struct subcommand *const subcommands[];

FAKED(waiter_open);
FAKED(waiter_wait);
FAKED(privilege_init);
FAKED(process_open_file_limit);
FAKED(userfile_write);
FAKED(userfile_has_reader);
FAKED(userfile_is_regular);
FAKED(terminal_of);

static void *run(void *unused)
{
	process.status = subcommand_run(subcommands, process.argv.items);
	names_free(&process.argv);
	process.is_running = false;
	sem_post(&process.tests_turn);
	return unused;
}

static void await_turn(void)
{
	sem_wait(&process.tests_turn);
	if (!process.is_running)
		pthread_join(process.thread, NULL);
}

void fake_start(const char *arguments)
{
	process = (struct process){ .is_running = true };
	names_add(&process.argv, "pwrstat");
	names_split(&process.argv, arguments, " ");
	*APPEND(process.argv.items, process.argv.count) = NULL;
	text_clear(&fake.out);
	text_clear(&fake.err);
	text_room(&fake.out, ROOM_FOR_OUTPUT);
	text_room(&fake.err, ROOM_FOR_OUTPUT);
	sem_init(&process.its_turn, 0, 0);
	sem_init(&process.tests_turn, 0, 0);
	if (pthread_create(&process.thread, NULL, run, NULL))
		abort();
	await_turn();
}

void fake_run_for(double seconds)
{
	if (!process.is_running)
		return;
	process.until_ns = fake.awake_ns + (int64_t)(seconds * 1e9);
	sem_post(&process.its_turn);
	await_turn();
}

void fake_signal(int signal)
{
	process.signal = signal;
	fake_run_for(0);
}

int fake_status(void)
{
	return process.is_running ? -1 : process.status;
}

int __wrap_waiter_open(struct waiter *waiter, bool with_command)
{
	*waiter = (struct waiter){ .signal_fd = -1, .timer_fd = -1 };
	return fake.is_on ? 0 : __real_waiter_open(waiter, with_command);
}

static void pass_until(int64_t monotonic_ns)
{
	if (monotonic_ns > fake.awake_ns)
		fake_pass_ns(monotonic_ns - fake.awake_ns);
}

struct wakeup __wrap_waiter_wait(struct waiter *waiter, int64_t deadline_ns, struct pollfd *fds,
				 size_t n_fds)
{
	if (!fake.is_on)
		return __real_waiter_wait(waiter, deadline_ns, fds, n_fds);
	while (!process.signal && deadline_ns > process.until_ns) {
		pass_until(process.until_ns);
		sem_post(&process.tests_turn);
		sem_wait(&process.its_turn);
		if (!process.signal && poll(fds, n_fds, 0) > 0)
			return (struct wakeup){ WAKE_READY };
	}
	struct wakeup wakeup = { process.signal ? WAKE_SIGNAL : WAKE_DEADLINE, process.signal };

	if (!process.signal)
		pass_until(deadline_ns);
	process.signal = 0;
	return wakeup;
}

int __wrap_privilege_init(struct privilege *privilege)
{
	*privilege = fake.privilege;
	return fake.is_on ? 0 : __real_privilege_init(privilege);
}

unsigned long __wrap_process_open_file_limit(void)
{
	return fake.is_on && fake.file_limit ? fake.file_limit : __real_process_open_file_limit();
}

static bool is_captured(int fd)
{
	return fake.is_on && (fd == STDOUT_FILENO || fd == STDERR_FILENO);
}

int __wrap_userfile_write(int fd, const struct text *text)
{
	if (!is_captured(fd))
		return __real_userfile_write(fd, text);
	fake.n_writes += fd == STDOUT_FILENO;
	if (text->length)
		text_add_bytes(fd == STDOUT_FILENO ? &fake.out : &fake.err, text->bytes,
			       text->length);
	return 0;
}

bool __wrap_userfile_has_reader(int fd)
{
	return !is_captured(fd) && __real_userfile_has_reader(fd);
}

bool __wrap_userfile_is_regular(int fd)
{
	return !is_captured(fd) && __real_userfile_is_regular(fd);
}

struct terminal __wrap_terminal_of(int fd)
{
	return is_captured(fd) ? fake.terminal : __real_terminal_of(fd);
}
