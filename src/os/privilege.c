#include "os/privilege.h"

#include "base/alloc.h"

#include <errno.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

/* The fixed inode number of the initial user namespace (PROC_USER_INIT_INO in the kernel). */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU

static bool has(cap_t caps, cap_value_t capability, cap_flag_t set)
{
	cap_flag_value_t value = CAP_CLEAR;

	return caps && cap_get_flag(caps, capability, set, &value) == 0 && value == CAP_SET;
}

void privilege_read(struct privilege *privilege)
{
	cap_t caps = cap_get_proc();
	cap_flag_t set = privilege->put_in_effect ? CAP_PERMITTED : CAP_EFFECTIVE;
	struct stat namespace;

	if (!caps && errno == ENOMEM)
		alloc_on_failure();
	privilege->perfmon = has(caps, CAP_PERFMON, set);
	privilege->sys_admin = has(caps, CAP_SYS_ADMIN, set);
	privilege->sys_rawio = has(caps, CAP_SYS_RAWIO, set);
	privilege->is_root = getuid() == 0;
	privilege->in_user_namespace = stat("/proc/self/ns/user", &namespace) == 0 &&
				       namespace.st_ino != INITIAL_USER_NAMESPACE;
	cap_free(caps);
}

unsigned long process_open_file_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

/* libcap would allocate, and so give each thread an arena of its own. */
int privilege_give_up(bool only_tries)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (only_tries && syscall(SYS_capget, &header, sets) == 0 && !sets[0].permitted &&
	    !sets[1].permitted)
		return 0;
	return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}
