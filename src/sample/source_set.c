/* Asks the sources for each counter in their order, and runs those that serve any. */
#include "sample/sampler.h"

#include "source/prefetch.h"
#include "source/service.h"

/* Beside packages that are read directly, a stepped part would take the total from short runs. */
static bool would_mix_steps(const struct source_set *source_set, const struct counter *counter)
{
	struct counter *packages = catalogue_find(source_set->catalogue, "pkg_energy", "");

	return service_scale(counter) && !counter_is(counter, "pkg_energy") &&
	       catalogue_probe(source_set->catalogue, packages) == AVAILABLE && !packages->step_ns;
}

/* The first source that is ready serves; failing that, the first that may yet recover. */
static void ask_sources(struct source_set *source_set, struct counter *counter)
{
	for (size_t i = 0; i < n_sources && counter->availability != AVAILABLE; i++) {
		struct source *source = &source_set->sources[i];
		struct counter trial = *counter;

		if (source->ops->needs & source_set->left_out ||
		    (source->ops->needs & USE_SERVICE && would_mix_steps(source_set, counter)))
			continue;
		trial.access = source->ops->needs & USE_PERF  ? ACCESS_BY_PERF
			       : source->ops->needs & USE_MSR ? ACCESS_PRIVILEGED
							      : ACCESS_FOR_ALL;
		trial.availability = source->ops->probe(source, &trial);
		trial.source = source->ops->name;
		if (trial.availability > counter->availability)
			*counter = trial;
		counter->why = trial.why;
		if (trial.is_unknowable)
			return;
	}
}

static void explain_absence(const struct source_set *source_set, struct counter *counter)
{
	const struct wording *wording = &source_set->context.wording;

	if (source_set->left_out & ~USE_SERVICE)
		reason_give(&counter->why, OBSTACLE_LEFT_OUT, "", "no source that %s leaves has %s",
			    wording->left_out ? wording->left_out : "the configuration",
			    counter->what);
	if (source_set->context.root->sysroot)
		reason_give(&counter->why, OBSTACLE_ABSENT, "",
			    "the tree under %s does not have those counters",
			    wording->sysroot ? wording->sysroot
					     : source_set->context.root->sysroot);
	else if (reason_give(
			 &counter->why, OBSTACLE_ABSENT, "", "this %smachine does not report %s",
			 machine_has(source_set->context.machine, FEATURE_GUEST) ? "virtual " : "",
			 counter->what))
		counter->why.code = REASON_NOT_REPORTED;
}

static void probe(void *context, struct counter *counter)
{
	struct source_set *source_set = context;

	privilege_use(source_set->context.privilege, true);
	ask_sources(source_set, counter);
	privilege_use(source_set->context.privilege, false);
	if (counter->availability == AVAILABLE)
		counter->why = (struct reason){ 0 };
	else
		explain_absence(source_set, counter);
}

void source_set_open(struct source_set *source_set, const struct source_context *context,
		     unsigned left_out, bool declares, struct catalogue *catalogue)
{
	*source_set = (struct source_set){ *context, ALLOC(struct source, n_sources), left_out,
					   .catalogue = catalogue };
	for (size_t i = 0; source_set->sources && i < n_sources; i++)
		source_init(&source_set->sources[i], all_sources[i], &source_set->context);
	catalogue->probe = probe;
	catalogue->probe_context = source_set;
	for (size_t i = 0; declares && i < n_sources && !alloc_failed(); i++)
		if (all_sources[i]->declare)
			all_sources[i]->declare(&source_set->sources[i], catalogue);
}

void source_set_expect_none(struct source_set *source_set)
{
	prefetch_close(source_set->context.prefetch);
	source_set->context.prefetch = NULL;
}

void source_set_expect(struct source_set *source_set, int64_t deadline_ns, int64_t period_ns)
{
	struct source_context *context = &source_set->context;

	if (context->root->sysroot)
		return;
	if (!prefetch_fits(context->prefetch, deadline_ns, period_ns)) {
		prefetch_close(context->prefetch);
		context->prefetch = prefetch_open(context->machine, period_ns);
		for (size_t i = 0; context->prefetch && i < source_set->n_in_use; i++)
			if (source_set->in_use[i]->ops->list_reads)
				source_set->in_use[i]->ops->list_reads(source_set->in_use[i]);
	}
	if (context->prefetch)
		prefetch_expect(context->prefetch, deadline_ns, context->trace);
}

void source_set_close(struct source_set *source_set)
{
	source_set_expect_none(source_set);
	for (size_t i = 0; source_set->sources && i < n_sources; i++)
		source_close(&source_set->sources[i]);
	free(source_set->sources);
	free((void *)source_set->in_use);
	*source_set = (struct source_set){ 0 };
}

void source_set_assign(struct source_set *source_set, const struct catalogue *catalogue)
{
	for (EACH(source, source_set->sources, n_sources)) {
		for (EACH_WANTED(counter, catalogue))
			if (counter->source == source->ops->name)
				PUSH(source->counters, source->n_counters, counter);
		if (source->n_counters)
			PUSH(source_set->in_use, source_set->n_in_use, source);
	}
}

void source_set_attach(struct source_set *source_set, struct raw *latest)
{
	source_set_expect_none(source_set);
	privilege_use(source_set->context.privilege, true);
	for (size_t i = 0; i < source_set->n_in_use; i++)
		if (source_set->in_use[i]->ops->attach)
			source_set->in_use[i]->ops->attach(source_set->in_use[i], latest);
	privilege_use(source_set->context.privilege, false);
	source_set->context.disturbed = (struct cpuset){ 0 };
}

bool source_set_read(struct source_set *source_set, struct raw *snapshot)
{
	bool intact = true;

	for (size_t i = 0; i < source_set->n_in_use; i++)
		intact &= source_set->in_use[i]->ops->read(source_set->in_use[i], snapshot);
	return intact;
}
