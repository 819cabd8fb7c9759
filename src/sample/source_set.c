#include "sample/source_set.h"

#include "source/files.h"

static const char *switch_name(enum source_switch needs)
{
	return needs == USE_PERF ? "--no-perf" : needs == USE_MSR ? "--no-msr" : "--no-powercap";
}

/* The first source that is ready serves; failing that, the first that may yet recover. */
static void ask_sources(struct roster *roster, struct counter *counter)
{
	for (size_t i = 0; i < n_sources && counter->offer != OFFER_READY; i++) {
		struct source *source = &roster->sources[i];
		struct counter trial = *counter;

		if (source->ops->needs & roster->left_out)
			continue;
		trial.offer = source->ops->offer(source, &trial);
		trial.source = source->ops->name;
		if (trial.offer > counter->offer)
			*counter = trial;
		counter->why = trial.why;
		if (trial.is_unknowable)
			return;
	}
}

static void blame_switches(const struct roster *roster, struct counter *counter)
{
	struct text switches = { 0 };

	for (unsigned bit = USE_PERF; bit <= USE_POWERCAP; bit <<= 1)
		if (roster->left_out & bit)
			text_add_format(&switches, "%s%s", switches.length ? " " : "",
					switch_name(bit));
	reason_give(&counter->why, OBSTACLE_LEFT_OUT, "", "no source that %s leaves has %s",
		    text_string(&switches), counter->what);
	text_free(&switches);
}

static void probe(void *context, struct counter *counter)
{
	struct roster *roster = context;

	privilege_raise(roster->context.privilege);
	ask_sources(roster, counter);
	privilege_lower(roster->context.privilege);
	if (counter->offer == OFFER_READY) {
		counter->why = (struct reason){ 0 };
		return;
	}
	if (roster->left_out)
		blame_switches(roster, counter);
	if (roster->context.root->sysroot)
		reason_give(&counter->why, OBSTACLE_ABSENT, "",
			    "the tree under --sysroot does not have those counters");
	else
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "this machine does not report %s",
			    counter->what);
}

void roster_open(struct roster *roster, const struct source_context *context, unsigned left_out,
		 struct catalogue *catalogue)
{
	*roster = (struct roster){ *context, ALLOC(struct source, n_sources), left_out };
	for (size_t i = 0; i < n_sources; i++)
		roster->sources[i] =
			(struct source){ .ops = all_sources[i],
					 .context = &roster->context,
					 .state = alloc_zeroed(all_sources[i]->state_size, 1) };
	catalogue->probe = probe;
	catalogue->probe_context = roster;
}

void roster_close(struct roster *roster)
{
	for (size_t i = 0; roster->sources && i < n_sources; i++) {
		struct source *source = &roster->sources[i];

		if (source->ops->close)
			source->ops->close(source);
		files_close(source);
		free(source->counters);
		free(source->state);
	}
	free(roster->sources);
	roster->sources = NULL;
}

void roster_declare(struct roster *roster, struct catalogue *catalogue)
{
	for (size_t i = 0; i < n_sources; i++)
		if (all_sources[i]->declare)
			all_sources[i]->declare(&roster->sources[i], catalogue);
}

void roster_assign(struct roster *roster, const struct catalogue *catalogue)
{
	for (struct source *source = roster->sources; source < roster->sources + n_sources;
	     source++)
		for (size_t i = 0; i < catalogue->n_wanted; i++)
			if (catalogue->wanted[i]->source == source->ops->name)
				*APPEND(source->counters, source->n_counters) =
					catalogue->wanted[i];
}

void roster_attach(struct roster *roster, struct raw *latest)
{
	privilege_raise(roster->context.privilege);
	for (struct source *source = roster->sources; source < roster->sources + n_sources;
	     source++)
		if (source->n_counters && source->ops->attach)
			source->ops->attach(source, latest);
	privilege_lower(roster->context.privilege);
	roster->context.disturbed = (struct cpuset){ 0 };
}

bool roster_read(struct roster *roster, struct raw *snapshot)
{
	bool intact = true;

	for (struct source *source = roster->sources; source < roster->sources + n_sources;
	     source++)
		if (source->n_counters)
			intact &= source->ops->read(source, snapshot);
	return intact;
}
