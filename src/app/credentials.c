#include "app/credentials.h"

#include "app/say.h"
#include "base/parse.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libc's own functions would wake every thread, to change its ids too. */
#ifdef SYS_setresuid32
#define CALL_FOR_THREAD(name, ...) syscall(SYS_##name##32, __VA_ARGS__)
#else
#define CALL_FOR_THREAD(name, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

/* Going on with capabilities that should have been given up is worse than stopping. */
static void commit(cap_t caps)
{
	if (!caps || cap_set_proc(caps) < 0)
		abort();
	cap_free(caps);
}

static void put_in_effect(bool on)
{
	cap_t caps = cap_get_proc();

	cap_clear_flag(caps, CAP_EFFECTIVE);
	for (cap_value_t capability = 0; on && capability < 64; capability++) {
		cap_flag_value_t value;

		if (cap_get_flag(caps, capability, CAP_PERMITTED, &value) == 0)
			cap_set_flag(caps, CAP_EFFECTIVE, 1, &capability, value);
	}
	commit(caps);
}

int privilege_init(struct privilege *privilege)
{
	/* A set-user-ID or set-group-ID installation grants nothing. */
	if ((getegid() != getgid() && setregid(getgid(), getgid()) < 0) ||
	    (geteuid() != getuid() && setreuid(getuid(), getuid()) < 0))
		return say_failure("cannot give up the set-user-ID or set-group-ID: %s",
				   strerror(errno));
	bool is_lent = getauxval(AT_SECURE) && getuid() != 0;

	*privilege = (struct privilege){ .put_in_effect = is_lent ? put_in_effect : NULL };
	privilege_read(privilege);
	privilege_use(privilege, false);
	return 0;
}

void privilege_drop(struct privilege *privilege, bool keep_perfmon)
{
	const cap_value_t perfmon = CAP_PERFMON;

	if (!privilege->put_in_effect)
		return;
	cap_t caps = cap_get_proc();

	privilege->gave_up_sys_admin |= keep_perfmon && privilege->sys_admin;
	cap_clear_flag(caps, CAP_EFFECTIVE);
	cap_clear_flag(caps, CAP_PERMITTED);
	if (keep_perfmon && privilege->perfmon)
		cap_set_flag(caps, CAP_PERMITTED, 1, &perfmon, CAP_SET);
	commit(caps);
	privilege_read(privilege);
}

int user_find(struct user *user, const char *name)
{
	const struct passwd *entry = getpwnam(name);
	uint64_t uid;

	if (!entry && parse_u64(name, &uid) && uid == (uid_t)uid)
		entry = getpwuid((uid_t)uid);
	if (!entry)
		return -ENOENT;
	if (getuid() != 0 && entry->pw_uid != getuid())
		return -EPERM;
	*user = (struct user){ .name = alloc_string(entry->pw_name),
			       .home = alloc_string(entry->pw_dir),
			       .uid = entry->pw_uid,
			       .gid = entry->pw_gid };
	getgrouplist(user->name, user->gid, &(gid_t){ 0 }, &user->n_groups);
	user->groups = ALLOC(gid_t, user->n_groups);
	if (getgrouplist(user->name, user->gid, user->groups, &user->n_groups) < 0)
		user->n_groups = 0;
	return 0;
}

void user_free(struct user *user)
{
	free(user->name);
	free(user->home);
	free(user->groups);
	*user = (struct user){ 0 };
}

static bool is_another(const struct user *user)
{
	return user && user->uid != getuid();
}

int user_act_as(const struct user *user)
{
	if (!is_another(user))
		return 0;
	if (CALL_FOR_THREAD(setgroups, user->n_groups, user->groups) < 0 ||
	    CALL_FOR_THREAD(setresgid, -1, user->gid, -1) < 0 ||
	    CALL_FOR_THREAD(setresuid, -1, user->uid, -1) < 0)
		return -errno;
	return 0;
}

/* The user's groups stay: they add nothing to root's authority. */
void user_act_as_self(const struct user *user)
{
	if (is_another(user) && (CALL_FOR_THREAD(setresuid, -1, getuid(), -1) < 0 ||
				 CALL_FOR_THREAD(setresgid, -1, getgid(), -1) < 0))
		abort();
}

int user_become(const struct user *user)
{
	if (!is_another(user))
		return 0;
	if (setgroups(user->n_groups, user->groups) < 0 || setgid(user->gid) < 0 ||
	    setuid(user->uid) < 0 || setenv("HOME", user->home, 1) < 0 ||
	    setenv("USER", user->name, 1) < 0 || setenv("LOGNAME", user->name, 1) < 0)
		return -errno;
	return 0;
}
