/*
 * The process's capabilities and users. Capabilities granted by the program's file are "lent": they
 * are in effect only while built-in counters are opened. Those that the caller had are never
 * touched.
 */
#pragma once

#include "os/privilege.h"

#include <sys/types.h>

/* Finds out what is held, and takes lent capabilities out of effect. Returns a status. */
int privilege_init(struct privilege *privilege);

/* Gives up lent capabilities for good, but for CAP_PERFMON if it is to be kept. */
void privilege_drop(struct privilege *privilege, bool keep_perfmon);

struct user {
	char *name, *home;
	uid_t uid;
	gid_t gid, *groups;
	int n_groups;
};

/* By name or number. Returns 0, -ENOENT, or -EPERM if only root could become that user. */
int user_find(struct user *user, const char *name);
void user_free(struct user *user);

/* The calling thread has the authority of `user` until user_act_as_self(). NULL changes nothing. */
int user_act_as(const struct user *user);
void user_act_as_self(const struct user *user);

/* Makes a call, which returns an int or -errno, with that authority. */
#define AS_USER(user, ...)                                   \
	({                                                   \
		int result_ = user_act_as(user);             \
		result_ = result_ ? result_ : (__VA_ARGS__); \
		user_act_as_self(user);                      \
		result_;                                     \
	})

/* For a child, before it runs a command. */
int user_become(const struct user *user);
