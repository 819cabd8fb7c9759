/* Tells a refusal's true cause from the setting, the capabilities held and the error. */
#include "source/perf/refusal.h"

#include <errno.h>

/* From this level on, Debian's and Ubuntu's kernels do not accept CAP_PERFMON. */
enum { PARANOID_ADMIN_ONLY = 3 };

static void explain_denial(struct reason *why, int error, const struct source_context *context)
{
	const struct privilege *held = context->privilege;
	int64_t paranoid = 2;

	root_read_i64(context->root, &paranoid, "/proc/sys/kernel/perf_event_paranoid");
	bool capable = !held->in_user_namespace &&
		       (held->sys_admin || (held->perfmon && paranoid < PARANOID_ADMIN_ONLY));

	/* The kernel's own check says EACCES, so EPERM comes from a filter. */
	if (error == -EPERM && !held->perfmon && !held->sys_admin)
		reason_give(why, OBSTACLE_DENIED, "give the container or service CAP_PERFMON",
			    "a seccomp filter blocks perf_event_open");
	else if (error == -EPERM || capable || paranoid <= 0)
		reason_give(why, OBSTACLE_DENIED, "allow that call in its policy",
			    "a seccomp filter or a security module blocks perf_event_open");
	else if (held->gave_up_sys_admin)
		reason_give(why, OBSTACLE_DENIED, "start pwrstat again",
			    "it takes CAP_SYS_ADMIN to reopen a counter, and pwrstat gave that up "
			    "after starting");
	else if (held->in_user_namespace)
		reason_give(why, OBSTACLE_DENIED, "run pwrstat on the host with sudo",
			    "kernel.perf_event_paranoid is %d, and capabilities within a user "
			    "namespace do not lift it",
			    (int)paranoid);
	else if (held->perfmon || (held->is_root && paranoid >= PARANOID_ADMIN_ONLY))
		reason_give(
			why, OBSTACLE_DENIED,
			!held->perfmon  ? "give the container or service CAP_SYS_ADMIN"
			: held->is_root ? "give it that, or on the host: sysctl "
					  "kernel.perf_event_paranoid=2"
					: "run pwrstat with sudo, or: sudo sysctl "
					  "kernel.perf_event_paranoid=2",
			"kernel.perf_event_paranoid is %d, where this kernel demands CAP_SYS_ADMIN",
			(int)paranoid);
	else
		reason_give(why, OBSTACLE_DENIED,
			    held->is_root ? "give the container or service CAP_PERFMON"
					  : "run pwrstat with sudo, or see PRIVILEGE in its manual",
			    "kernel.perf_event_paranoid is %d, which keeps the counters from %s",
			    (int)paranoid,
			    held->is_root ? "root without capabilities" : "ordinary users");
}

void perf_explain_refusal(struct reason *why, int error, const char *label,
			  const struct source_context *context)
{
	if (error == -EACCES || error == -EPERM)
		explain_denial(why, error, context);
	else if (error == -ENOSYS)
		reason_give(why, OBSTACLE_FAULT, "", "this kernel or sandbox has no perf events");
	else if (error == -ENOENT || error == -EOPNOTSUPP)
		reason_give(why, OBSTACLE_FAULT, "", "this machine cannot count %s", label);
	else
		reason_give(why, OBSTACLE_FAULT, "", "the kernel refuses %s: %s", label,
			    strerror(-error));
}
