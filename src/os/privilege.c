#include "os/privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The fixed inode number of the initial user namespace (PROC_USER_INIT_INO in the kernel). */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU

/* libcap would allocate, giving each thread an arena, and the library is to need only libc. */
static int call(long number, struct __user_cap_data_struct *sets)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };

	return syscall(number, &header, sets) < 0 ? -errno : 0;
}

void privilege_read(struct privilege *privilege)
{
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct stat namespace;

	call(SYS_capget, sets);
	uint64_t bits = privilege->put_in_effect
				? (uint64_t)sets[1].permitted << 32 | sets[0].permitted
				: (uint64_t)sets[1].effective << 32 | sets[0].effective;

	privilege->perfmon = bits >> CAP_PERFMON & 1;
	privilege->sys_admin = bits >> CAP_SYS_ADMIN & 1;
	privilege->sys_rawio = bits >> CAP_SYS_RAWIO & 1;
	privilege->is_root = getuid() == 0;
	privilege->in_user_namespace = stat("/proc/self/ns/user", &namespace) == 0 &&
				       namespace.st_ino != INITIAL_USER_NAMESPACE;
}

unsigned long process_open_file_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

int privilege_give_up(void)
{
	return call(SYS_capset, (struct __user_cap_data_struct[_LINUX_CAPABILITY_U32S_3]){ 0 });
}

/* Setting what is held already changes nothing, but a seccomp filter refuses it all the same. */
int privilege_try_giving_up(void)
{
	struct __user_cap_data_struct same[_LINUX_CAPABILITY_U32S_3] = { 0 };

	call(SYS_capget, same);
	return same[0].permitted || same[1].permitted ? call(SYS_capset, same) : 0;
}
