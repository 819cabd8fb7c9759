/* Which of pwrstat's columns turbostat would print, and in what order. */
#include "app/say.h"
#include "column/addition.h"
#include "machine/model.h"
#include "turbostat/front_end.h"

#include <fnmatch.h>
#include <strings.h>

/* Templates by name, block by block. The user's own follow, and on AMD CorWatt is a core's. */
static const char *const order[N_ROW_BLOCKS] = {
	[BLOCK_OF_CPU] = "usec Time_Of_Day_Seconds Package Die L3 Node Module Core CPU APIC X2APIC "
			 "Avg_MHz Busy% Bzy_MHz TSC_MHz IPC IRQ NMI SMI LLCMRPS LLC%hit "
			 "STATE STATE% ADDED CPU%c1",
	[BLOCK_OF_CORE] = "CPU%c3 CPU%c6 CPU%c7 Mod%c6 CoreTmp CoreThr CorWatt ADDED",
	[BLOCK_OF_PACKAGE] =
		"PkgTmp GFX%rc6 GFXMHz GFXAMHz SAM%mc6 SAMMHz SAMAMHz "
		"Totl%C0 Any%C0 GFX%C0 CPUGFX% "
		"Pkg%pc2 Pkg%pc3 Pkg%pc6 Pkg%pc7 Pkg%pc8 Pkg%pc9 Pk%pc10 CPU%LPI SYS%LPI "
		"PkgWatt CorWatt GFXWatt RAMWatt PKG_% RAM_% UncMHz UMHzD.F ADDED",
	[BLOCK_OF_SUMMARY] = "SysWatt",
};

static const enum scope block_scopes[N_ROW_BLOCKS] = { SCOPE_CPU, SCOPE_CORE, SCOPE_PACKAGE,
						       SCOPE_SYSTEM };

/* These are off by default. */
static const char *const first_steps[] = { "-usec",   "-Time_Of_Day_Seconds",
					   "-APIC",   "-X2APIC",
					   "-Module", "-cpuidle" };

/* turbostat takes these names. It never prints the first three, and pwrstat none of them. */
#define NEVER_PRINTED "@(ThreadC|CoreCnt|PkgCnt|L2MRPS|L2%hit|LLCkRPS|CPU%c1e|Die%c6)"

struct place {
	struct column *column;
	enum turbostat_block block;
	bool is_hidden, was_named;
};

struct chooser {
	struct turbostat *turbostat;
	struct columns *columns;
	struct place *places;
	size_t n_places;
};

/* Last given, first printed; and registers and files before perf events. */
static void place_added(struct chooser *chooser, enum turbostat_block block)
{
	struct columns *columns = chooser->columns;

	for (int perf = false; perf <= true; perf++) {
		for (size_t i = columns->count; i-- > 0;) {
			struct column *column = columns->items[i];

			if (column_has(column, COLUMN_ADDED) &&
			    column->def->scope == block_scopes[block] &&
			    (addition_origin(columns, column)->kind == ORIGIN_PERF) == perf)
				PUSH(chooser->places, chooser->n_places, { column, block });
		}
	}
}

/* `variant` may be NULL, for all of them. */
static void place_def(struct chooser *chooser, const char *name, const char *variant,
		      enum turbostat_block block)
{
	for (EACH_COLUMN(column, chooser->columns))
		if (strcmp(column->def->name, name) == 0 &&
		    (!variant || strcmp(column->variant, variant) == 0))
			PUSH(chooser->places, chooser->n_places, { column, block });
}

static void place_idle_counts(struct chooser *chooser)
{
	int depth = 0;

	for (EACH_COLUMN(column, chooser->columns)) {
		if (strcmp(column->def->name, "STATE") != 0)
			continue;
		place_def(chooser, "STATE-", column->variant, BLOCK_OF_CPU);
		PUSH(chooser->places, chooser->n_places, { column, BLOCK_OF_CPU });
		/* turbostat has no such column for the shallowest state. */
		if (depth++)
			place_def(chooser, "STATE+", column->variant, BLOCK_OF_CPU);
	}
}

static void place_block(struct chooser *chooser, enum turbostat_block block)
{
	struct names names FREED_BY(names_free) = { 0 };

	names_split(&names, order[block], " ");
	for (EACH(name, names.items, names.count))
		if (strcmp(*name, "ADDED") == 0)
			place_added(chooser, block);
		else if (strcmp(*name, "STATE") == 0)
			place_idle_counts(chooser);
		else
			place_def(chooser, *name, NULL, block);
}

/*
 * Returns whether the word is one of turbostat's. Module is not among "all": Telegraf, which asks
 * for that, would lose each summary row to its "-".
 */
static bool take_step(struct chooser *chooser, const char *step)
{
	struct selection members FREED_BY(selection_free) = { 0 };
	const char *word = step + 1;
	bool is_category = selection_add_word(&members, chooser->columns,
					      strcasecmp(word, "UncMHz") == 0 ? "uncore" : word);
	bool is_known = is_category ||
			fnmatch(NEVER_PRINTED, word, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
			(members.count && members.items[0]->def->could_be);
	bool adds_all = *step == '+' && strcasecmp(word, "all") == 0;

	for (EACH(place, chooser->places, chooser->n_places)) {
		bool by_paired = selection_has(&members, place->column->paired);

		if ((!selection_has(&members, place->column) && !by_paired) ||
		    (adds_all && strcmp(place->column->def->name, "Module") == 0))
			continue;
		is_known = true;
		place->is_hidden = *step == '-' && !column_has(place->column, COLUMN_ADDED);
		place->was_named = *step == '+' && (place->was_named || !is_category);
		if (by_paired && *step == '+' && place->column->def->unit == UNIT_WATT)
			chooser->turbostat->options.column_request.joules = true;
	}
	return is_known;
}

static int refuse(struct chooser *chooser, char *word)
{
	struct column_request column_request = { .show = { &word, 1 } };
	struct reason why;

	if (column_request_check(&column_request, chooser->columns, &why) < 0)
		say("%s; --list shows them all", why.cause);
	else
		say("'%.64s' is not one of turbostat's columns; pwrstat itself shows it", word);
	return TURBOSTAT_BAD_COLUMN;
}

/* Whether two CPUs of one unit of that scope have different ids. */
static bool ids_vary(const struct session *session, enum id_kind kind, enum scope within)
{
	const struct topology *topology = &session->meter.machine.topology;
	int *ids FREED = ids_read(&session->meter.machine, &session->meter.root, kind);

	return FIND(topology->cpus, topology->count[SCOPE_CPU],
		    ids[it->unit[SCOPE_CPU]] !=
			    ids[topology->units[within][it->unit[within]].first_cpu]);
}

/* PerfSpect knows a header by its first word, and not by L3. */
static bool is_telling(const struct turbostat *turbostat, const struct column *column)
{
	const struct session *session = turbostat->session;
	const char *name = column->name;

	if (!(column->def->categories & CATEGORY_TOPOLOGY))
		return true;
	if (turbostat->summary_only)
		return false;
	if (strcmp(name, "Package") == 0)
		return session->meter.machine.topology.count[SCOPE_PACKAGE] > 1;
	if (strcmp(name, "Die") == 0)
		return ids_vary(session, ID_DIE, SCOPE_SYSTEM);
	if (strcmp(name, "L3") == 0)
		return (turbostat->columns.count || turbostat->has_shown) &&
		       ids_vary(session, ID_L3, SCOPE_SYSTEM);
	if (strcmp(name, "Node") == 0)
		return ids_vary(session, ID_NODE, SCOPE_PACKAGE);
	return strcmp(name, "Module") != 0 || ids_vary(session, ID_MODULE, SCOPE_SYSTEM);
}

/* The kernel lists some states that a model never enters. Scripts count fields without them. */
static bool is_foreign_state(const struct machine *machine, const struct column *column)
{
	static const struct {
		const char *name;
		enum model_trait trait;
	} states[] = {
		{ "CPU%c3", HAS_CORE_C3 }, { "CPU%c7", HAS_CORE_C7 }, { "Pkg%pc2", HAS_PKG_C2 },
		{ "Pkg%pc3", HAS_PKG_C3 }, { "Pkg%pc6", HAS_PKG_C6 }, { "Pkg%pc7", HAS_PKG_C7 },
		{ "Pkg%pc8", HAS_PKG_C8 }, { "Pkg%pc9", HAS_PKG_C9 }, { "Pk%pc10", HAS_PKG_C10 },
	};
	unsigned traits = model_of(&machine->identity).traits;

	return traits &&
	       FIND_ROW(states, strcmp(column->def->name, it->name) == 0 && !(traits & it->trait));
}

static void adopt(struct turbostat *turbostat, const struct place *place)
{
	struct column *column = place->column;

	if (place->is_hidden || !is_telling(turbostat, column) ||
	    is_foreign_state(&turbostat->session->meter.machine, column))
		return;
	if (turbostat->options.column_request.joules && column->paired)
		column = column->paired;
	if (place->was_named || column_has(column, COLUMN_ADDED))
		selection_add(&turbostat->named, column);
	if (column_probe(column, &turbostat->session->meter.catalogue) != AVAILABLE ||
	    (column->paired && column->scope != block_scopes[place->block]))
		return;
	if (strcmp(column->def->name, "CoreThr") == 0)
		column->combine = COMBINE_MAX;
	selection_add(&turbostat->columns, column);
}

int turbostat_choose(struct turbostat *turbostat)
{
	struct chooser chooser = { turbostat, &turbostat->session->meter.columns };
	int status = STATUS_OK;

	for (enum turbostat_block block = 0; block < N_ROW_BLOCKS; block++)
		place_block(&chooser, block);
	for (size_t i = 0; i < ARRAY_SIZE(first_steps); i++)
		take_step(&chooser, first_steps[i]);
	for (size_t i = 0; i < turbostat->steps.count && status == STATUS_OK; i++)
		if (!take_step(&chooser, turbostat->steps.items[i]))
			status = refuse(&chooser, turbostat->steps.items[i] + 1);
	for (size_t i = 0; i < chooser.n_places && status == STATUS_OK; i++) {
		adopt(turbostat, &chooser.places[i]);
		turbostat->block_end[chooser.places[i].block] = turbostat->columns.count;
	}
	free(chooser.places);
	return status;
}
