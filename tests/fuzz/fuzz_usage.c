/* What who parses: cgroup paths, a process's cgroup, stat and fdinfo files, recorded usage, and the
 * remembered idle power. */
#include "fuzz.h"

#include "recording/syntax.h"
#include "usage/chargers.h"
#include "usage/idle.h"

static void try_path(const char *path)
{
	struct container container;
	char unit[USAGE_NAME_BYTES];

	cgroup_pod(path, (char[POD_UID_BYTES]){ 0 });
	if (cgroup_unit(path, unit))
		REQUIRE(strstr(path, unit) && !strchr(unit, '/'));
	if (!cgroup_container(path, &container))
		return;
	REQUIRE(container.name[0] && strlen(container.name) < sizeof(container.name));
	REQUIRE(!container.id[0] ||
		(strlen(container.id) == CONTAINER_ID_DIGITS && strstr(path, container.id)));
	/* That name becomes part of a file's. */
	REQUIRE(!container.proxmox_folder || !container.name[strspn(container.name, "0123456789")]);
}

static void try_files(const uint8_t *data, size_t size)
{
	char *cgroups = fuzz_string(data, size), *fdinfo = fuzz_string(data, size);
	char *line = fuzz_string(data, size);
	struct idle_lesson lesson;
	struct drm_client client;
	struct proc_stat stat;

	try_path(cgroups);
	if (proc_stat_parse(&stat, cgroups))
		REQUIRE(strlen(stat.name) < sizeof(stat.name));
	const char *path = cgroup_of_process(cgroups, size % 2);

	REQUIRE(!path || (path > cgroups && path <= cgroups + size && !strchr(path, '\n')));
	if (fdinfo_parse(&client, fdinfo))
		REQUIRE(client.bus[0] && strlen(client.bus) < sizeof(client.bus));
	if (idle_lesson_parse(&lesson, line))
		REQUIRE(lesson.power.source && lesson.power.watts >= 0 && isfinite(lesson.peak_w));
	free(line);
	free(cgroups);
	free(fdinfo);
}

/* Whatever a line holds, the rows add up, and no process pays an unknown idle power. */
static void try_ranking(const struct usage *usage, size_t top)
{
	struct ranking ranking = { 0 };
	double joules = 0;

	ranking_make(&ranking, usage, RANK_BY_POWER, top);
	for (const struct ranked *row = ranking.rows; row < ranking.rows + ranking.count; row++) {
		REQUIRE(!(row->joules < 0) && !(row->gpu_joules < 0));
		REQUIRE(usage->domains[0].idle.source || usage->domains[1].idle.source ||
			row->kind != USAGE_PROCESS || isnan(row->joules));
		joules += fmax(row->joules, 0);
	}
	REQUIRE(!(fabs(joules - ranking.total.joules) > 1e-6 * ranking.total.joules + 1e-9));
	ranking_free(&ranking);
}

static void try_line(const uint8_t *data, size_t size)
{
	char *text = fuzz_string(data, size);
	struct tokens tokens = { 0 };
	const struct token *line =
		tokens_read(&tokens, text, size, 1 << 16, &(struct checksum){ 0 });
	struct usage usage, sum = { 0 };

	usage_init(&usage, 2, 1);
	if (line && pwr_restore_usage(&usage, line, 1)) {
		json_t *again = pwr_describe_usage(&usage, 1);

		REQUIRE(again);
		json_decref(again);
		usage_merge(&sum, &usage);
		usage_merge(&sum, &usage);
		try_ranking(&usage, SIZE_MAX);
		try_ranking(&sum, size % 3);
	}
	usage_free(&usage);
	usage_free(&sum);
	tokens_free(&tokens);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_files(data, size);
	try_line(data, size);
	return 0;
}
