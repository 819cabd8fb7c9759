/*
 * The clock of what lies between the cores: one for each die, or on servers with TPMI, one for each
 * domain and fabric cluster of a package.
 */
#include "machine/settings.h"
#include "source/files.h"

#include <inttypes.h>
#include <stdio.h>

enum { VARIANT_BYTES = 48, MAX_DOMAINS = 1024 };

/* Gives "DOMAIN.CLUSTER". */
static bool name_domain(char variant[VARIANT_BYTES], const struct root *root, const char *folder)
{
	int64_t domain, cluster;

	if (root_read_i64(root, &domain, UNCORE_DIR "/%s/domain_id", folder) < 0 ||
	    root_read_i64(root, &cluster, UNCORE_DIR "/%s/fabric_cluster_id", folder) < 0)
		return false;
	snprintf(variant, VARIANT_BYTES, "%" PRId64 ".%" PRId64, domain, cluster);
	return true;
}

static void declare(struct source *source, struct catalogue *catalogue)
{
	char variant[VARIANT_BYTES];
	int left = MAX_DOMAINS;

	FOR_EACH_IN_FOLDER(folder, source->context->root, "uncore", UNCORE_DIR)
		if (left-- > 0 && name_domain(variant, source->context->root, folder))
			catalogue_add(catalogue, "uncore_domain_frequency", variant);
}

static void add_domains(struct search *search, const struct source_context *context)
{
	char variant[VARIANT_BYTES];
	int64_t package;
	int left = MAX_DOMAINS;

	FOR_EACH_IN_FOLDER(folder, context->root, "uncore", UNCORE_DIR)
		if (left-- > 0 && name_domain(variant, context->root, folder) &&
		    strcmp(variant, search->counter->variant) == 0 &&
		    !root_read_i64(context->root, &package, UNCORE_DIR "/%s/package_id", folder))
			search_add(search, machine_package_by_id(context->machine, package),
				   UNCORE_DIR "/%s/current_freq_khz", folder);
}

/* Kernels differ in how they number dies, so a package's folders and dies are paired in order. */
static void add_dies_of(struct search *search, const struct source_context *context, int package)
{
	const struct topology *topology = &context->machine->topology;
	struct names folders FREED_BY(names_free);
	char prefix[32];
	size_t next = 0;

	snprintf(prefix, sizeof(prefix), "package_%02d_die_",
		 topology->units[SCOPE_PACKAGE][package].kernel_id);
	root_list(context->root, &folders, prefix, UNCORE_DIR);
	for (int die = 0; die < topology->count[SCOPE_DIE] && next < folders.count; die++) {
		if (topology_parent(topology, SCOPE_DIE, die, SCOPE_PACKAGE) != package)
			continue;
		search->guard = uncore_guard(context->machine, context->root, folders.items[next]);
		search_add(search, die, UNCORE_DIR "/%s/current_freq_khz", folders.items[next++]);
	}
}

static void find(struct source *source, struct search *search)
{
	const struct source_context *context = source->context;
	bool by_die = counter_is(search->counter, "uncore_frequency");

	if (!by_die && !counter_is(search->counter, "uncore_domain_frequency"))
		return;
	search->scale = 1e3;
	search->scope = by_die ? SCOPE_DIE : SCOPE_PACKAGE;
	if (!by_die)
		add_domains(search, context);
	else if (root_exists(context->root, UNCORE_DIR "/uncore00"))
		reason_give(search->why, OBSTACLE_ABSENT, "ask for the category 'uncore'",
			    "each uncore domain has a clock of its own here");
	else
		for (int unit = 0; unit < context->machine->topology.count[SCOPE_PACKAGE]; unit++)
			add_dies_of(search, context, unit);
}

const struct source_ops uncore_source = { .name = "intel_uncore_frequency",
					  .declare = declare,
					  .list_reads = files_list_reads,
					  FILE_SOURCE(find) };
