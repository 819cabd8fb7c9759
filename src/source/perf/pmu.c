/* Perf events as sysfs describes them, and the true cause when the kernel refuses one. */
#include "source/perf/pmu.h"

#include "base/parse.h"

#include <stdio.h>

static int config_word(const char *name, size_t length)
{
	static const char *const words[N_CONFIG_WORDS] = { "config", "config1", "config2" };

	for (int word = 0; word < N_CONFIG_WORDS; word++)
		if (strlen(words[word]) == length && strncmp(name, words[word], length) == 0)
			return word;
	return -1;
}

bool pmu_apply_format(uint64_t config[N_CONFIG_WORDS], const char *format, uint64_t value)
{
	const char *colon = strchr(format, ':');
	int word = colon ? config_word(format, colon - format) : -1;
	struct cpuset bits; /* written like a list of CPUs */

	if (word < 0 || cpuset_parse_list(&bits, colon + 1) < 0 || !bits.words[0] ||
	    cpuset_next(&bits, 64) >= 0)
		return false;
	config[word] &= ~bits.words[0];
	FOR_EACH_IN_CPUSET(bit, &bits) {
		config[word] |= (value & 1) << bit;
		value >>= 1;
	}
	return value == 0;
}

/* A term without a value, such as "edge", stands for 1. */
static enum pmu_lookup apply_term(struct pmu_event *found, const struct root *root, char *term,
				  struct reason *why)
{
	const char *name = parse_trim(strsep(&term, "="));
	int word = config_word(name, strlen(name));
	uint64_t value = 1;
	char format[64];

	if (term && !parse_u64(term, &value)) {
		reason_fail(why, "the value '%s' of '%s' is not a number", term, name);
		return PMU_BAD_EVENT;
	}
	if (word >= 0) {
		found->config[word] = value;
		return PMU_FOUND;
	}
	if (root_read_line(root, format, sizeof(format), PMU_DIR "/%s/format/%s", found->pmu,
			   name) < 0) {
		reason_fail(why, "the %s PMU has no %s '%s'", found->pmu, term ? "term" : "event",
			    name);
		return term ? PMU_BAD_EVENT : PMU_LACKS_EVENT;
	}
	if (pmu_apply_format(found->config, format, value))
		return PMU_FOUND;
	reason_fail(why, "'%s' of the %s PMU (%s) cannot hold %#llx", name, found->pmu, format,
		    (unsigned long long)value);
	return PMU_BAD_EVENT;
}

static bool read_scale(struct pmu_event *found, const struct root *root, const char *event)
{
	char scale[64];

	root_read_line(root, found->unit, sizeof(found->unit), PMU_DIR "/%s/events/%s.unit",
		       found->pmu, event);
	if (root_read_line(root, scale, sizeof(scale), PMU_DIR "/%s/events/%s.scale", found->pmu,
			   event) < 0)
		return true;
	return parse_double(scale, &found->scale) && found->scale > 0;
}

static enum pmu_lookup apply_event(struct pmu_event *found, const struct root *root,
				   const char *event, struct reason *why)
{
	enum pmu_lookup result = PMU_FOUND;
	struct names terms FREED_BY(names_free) = { 0 };
	char definition[256];

	if (root_read_line(root, definition, sizeof(definition), PMU_DIR "/%s/events/%s",
			   found->pmu, event) < 0) {
		names_add(&terms, event);
	} else if (read_scale(found, root, event)) {
		names_split(&terms, definition, ",");
	} else {
		reason_fail(why, "the scale of %s is not a positive number", found->label);
		return PMU_BAD_EVENT;
	}
	for (size_t i = 0; i < terms.count && result == PMU_FOUND; i++)
		result = apply_term(found, root, terms.items[i], why);
	return result;
}

enum pmu_lookup pmu_find_event(struct pmu_event *found, const struct root *root, const char *pmu,
			       const char *event, struct reason *why)
{
	enum pmu_lookup result = PMU_FOUND;
	struct names parts FREED_BY(names_free) = { 0 };
	int64_t type;

	if (root_read_i64(root, &type, PMU_DIR "/%s/type", pmu) < 0) {
		reason_fail(why, "the kernel has no %s PMU", pmu);
		return PMU_ABSENT;
	}
	*found = (struct pmu_event){ .type = (uint32_t)type, .scale = 1 };
	snprintf(found->pmu, sizeof(found->pmu), "%s", pmu);
	snprintf(found->label, sizeof(found->label), "%s/%s", pmu, event);
	names_split(&parts, event, ",");
	for (size_t i = 0; i < parts.count && result == PMU_FOUND; i++)
		result = apply_event(found, root, parts.items[i], why);
	return result;
}

void pmu_list_core(struct names *pmus, const struct root *root)
{
	*pmus = (struct names){ 0 };
	if (root_exists(root, PMU_DIR "/cpu")) {
		names_add(pmus, "cpu");
		return;
	}
	FOR_EACH_IN_FOLDER(pmu, root, "", PMU_DIR)
		if (root_exists(root, PMU_DIR "/%s/cpus", pmu))
			names_add(pmus, pmu);
}

bool pmu_read_cpus(struct cpuset *cpus, const struct root *root, const char *pmu)
{
	return root_read_cpus(root, cpus, PMU_DIR "/%s/cpumask", pmu) == 0 ||
	       root_read_cpus(root, cpus, PMU_DIR "/%s/cpus", pmu) == 0;
}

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
	if (error == -EACCES && !capable && paranoid > 0 && !held->is_root)
		why->code = REASON_NEEDS_ROOT;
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
