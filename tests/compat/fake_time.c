/*
 * Preloaded into any build of pwrstat, this makes a run exact and instant. The clocks stand still
 * until the program waits, and then jump to its deadline. `sleep` in a measured command shares that
 * clock, through the file that FAKE_TIME names.
 *
 * In the files that the program reads, "{START+RATE}" becomes START plus RATE for each second that
 * has passed, and "{START+RATE%RANGE}" wraps. Each "@SECOND:RATE" after the rate changes it then.
 * A file of MSRs has lines such as "msr 0x10 {0+2e9}".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define NS_PER_S INT64_C(1000000000)
#define BOOT_NS (900000000 * NS_PER_S) /* beyond any real uptime */
#define EPOCH_NS (1900000000 * NS_PER_S)
#define NEVER INT64_MAX

enum { MAX_FILE_BYTES = 16 << 10 };

static struct shared {
	_Atomic int64_t now_ns;
	_Atomic int64_t sleeper_wakes_ns; /* 0 unless a command is in `sleep` */
} * shared;

static bool is_pwrstat;
static int timer_fd = -1;
static int64_t timer_ns = NEVER;
static const struct timespec no_time, moment = { .tv_nsec = 200000 };

__attribute__((constructor)) static void map_clock(void)
{
	const char *path = getenv("FAKE_TIME");
	int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (fd < 0 || ftruncate(fd, sizeof(*shared)) < 0)
		abort();
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	is_pwrstat = strcmp(program_invocation_short_name, "pwrstat") == 0;
}

static int64_t to_ns(const struct timespec *time)
{
	return time->tv_sec * NS_PER_S + time->tv_nsec;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int64_t ns = shared->now_ns + (clock_id == CLOCK_REALTIME ? EPOCH_NS : BOOT_NS);

	if (clock_id == CLOCK_PROCESS_CPUTIME_ID)
		ns = shared->now_ns / 1000;
	*tp = (struct timespec){ ns / NS_PER_S, ns % NS_PER_S };
	return 0;
}

int getrusage(__rusage_who_t who, struct rusage *usage)
{
	(void)who;
	*usage = (struct rusage){ 0 };
	return 0;
}

pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
	if (usage)
		*usage = (struct rusage){ .ru_utime.tv_usec = 1000 };
	return REAL(wait4)(pid, stat_loc, options, NULL);
}

int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
	if (strcmp(program_invocation_short_name, "sleep") != 0)
		return REAL(nanosleep)(requested_time, remaining);
	shared->sleeper_wakes_ns = shared->now_ns + to_ns(requested_time);
	while (shared->sleeper_wakes_ns)
		REAL(nanosleep)(&moment, NULL);
	return 0;
}

/* A device's helper process could not keep up with this clock, so none is allowed to start. */
int socketpair(int domain, int type, int protocol, int fds[2])
{
	(void)domain, (void)type, (void)protocol;
	fds[0] = fds[1] = -1;
	errno = ENOSYS;
	return -1;
}

static bool drives_clock(void)
{
	return is_pwrstat && gettid() == getpid();
}

/* Time passes only when no command could still do something at this instant. */
static bool all_wait(void)
{
	siginfo_t child;

	return shared->sleeper_wakes_ns ||
	       waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0;
}

/* Returns whether the deadline has come, which it does before a sleep that ends with it. */
static bool pass_time(int64_t deadline_ns, bool may_jump)
{
	int64_t wakes_ns = shared->sleeper_wakes_ns;

	if (deadline_ns <= shared->now_ns)
		return true;
	if (may_jump && wakes_ns && wakes_ns < deadline_ns) {
		shared->now_ns = wakes_ns;
		shared->sleeper_wakes_ns = 0;
	} else if (may_jump && deadline_ns != NEVER) {
		shared->now_ns = deadline_ns;
		return true;
	}
	REAL(nanosleep)(&moment, NULL);
	return false;
}

int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	int64_t deadline_ns = timeout ? shared->now_ns + to_ns(timeout) : NEVER;

	while (drives_clock()) {
		bool may_jump = all_wait();
		int signal = REAL(sigtimedwait)(set, info, &no_time);

		if (signal > 0)
			return signal;
		if (pass_time(deadline_ns, may_jump)) {
			errno = EAGAIN;
			return -1;
		}
	}
	return REAL(sigtimedwait)(set, info, timeout);
}

int timerfd_settime(int ufd, int flags, const struct itimerspec *utmr, struct itimerspec *otmr)
{
	int64_t ns = to_ns(&utmr->it_value);

	timer_fd = ufd;
	timer_ns = !ns ? NEVER : flags & TFD_TIMER_ABSTIME ? ns - BOOT_NS : ns + shared->now_ns;
	return REAL(timerfd_settime)(ufd, 0, &(struct itimerspec){ 0 }, otmr);
}

static int wait_for(struct pollfd *fds, nfds_t nfds, int64_t deadline_ns)
{
	bool has_timer = false;

	for (nfds_t i = 0; i < nfds; i++)
		has_timer |= fds[i].fd == timer_fd && timer_fd >= 0 && timer_ns <= deadline_ns;
	for (;;) {
		bool may_jump = all_wait();
		int n_ready = REAL(poll)(fds, nfds, 0);

		if (n_ready)
			return n_ready;
		if (pass_time(has_timer ? timer_ns : deadline_ns, may_jump))
			break;
	}
	if (!has_timer)
		return 0;
	REAL(timerfd_settime)(timer_fd, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	return REAL(poll)(fds, nfds, -1);
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	if (!drives_clock())
		return REAL(poll)(fds, nfds, timeout);
	return wait_for(fds, nfds, timeout < 0 ? NEVER : shared->now_ns + timeout * 1000000L);
}

int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
	if (!drives_clock())
		return REAL(ppoll)(fds, nfds, timeout, ss);
	return wait_for(fds, nfds, timeout ? shared->now_ns + to_ns(timeout) : NEVER);
}

/* `at` points behind a "{", and moves behind its "}". */
static uint64_t count_now(char **at)
{
	uint64_t count = strtoull(*at, at, 10);
	long double rate = strtold(*at + 1, at), rise = rate * shared->now_ns / NS_PER_S;

	while (**at == '@') {
		long double since_s = (long double)shared->now_ns / NS_PER_S - strtold(*at + 1, at);
		long double next = strtold(*at + 1, at);

		rise += since_s > 0 ? (next - rate) * since_s : 0;
		rate = next;
	}
	count += (uint64_t)rise;
	if (**at == '%')
		count %= strtoull(*at + 1, at, 10);
	++*at;
	return count;
}

static size_t expand(char *text, char *pattern)
{
	char *end = text;

	while (*pattern) {
		if (*pattern++ == '{')
			end += sprintf(end, "%" PRIu64, count_now(&pattern));
		else
			*end++ = pattern[-1];
	}
	*end = '\0';
	return end - text;
}

static ssize_t read_msr(const char *text, void *bytes, off64_t address)
{
	char start[32];
	int length = snprintf(start, sizeof(start), "msr %#lx ", (unsigned long)address);
	const char *line = strstr(text, start);
	uint64_t value = line ? strtoull(line + length, NULL, 0) : 0;

	memcpy(bytes, &value, sizeof(value));
	errno = EIO;
	return line ? (ssize_t)sizeof(value) : -1;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
	char pattern[MAX_FILE_BYTES] = "", text[4 * MAX_FILE_BYTES];
	char link[32], path[256] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0 || !strstr(path, "/moving/") ||
	    REAL(pread64)(fd, pattern, sizeof(pattern) - 1, 0) < 0)
		return REAL(pread64)(fd, buf, nbytes, offset);
	size_t length = expand(text, pattern), from = MIN((size_t)offset, length);

	if (strncmp(text, "msr ", 4) == 0)
		return read_msr(text, buf, offset);
	memcpy(buf, text + from, MIN(nbytes, length - from));
	return (ssize_t)MIN(nbytes, length - from);
}

/* A process's stat file is the one that is read in this way, and in one go. */
ssize_t read(int fd, void *buf, size_t nbytes)
{
	char link[32], path[256] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/moving/"))
		return pread64(fd, buf, nbytes, 0);
	return REAL(read)(fd, buf, nbytes);
}
