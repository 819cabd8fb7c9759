/* Runs as turbostat would: its lines about the machine, and then its list, raw counts or tables. */
#include "app/column_check.h"
#include "app/live.h"
#include "app/reports.h"
#include "app/say.h"
#include "app/subcommand.h"
#include "column/addition.h"
#include "turbostat/front_end.h"

#include <inttypes.h>
#include <unistd.h>

static void add_identity(struct text *out, const struct machine *machine)
{
	static const char *const names[] = { "APERF", "TURBO", "DTS", "PTM", "HWP" };
	static const enum feature features[] = { FEATURE_APERF, FEATURE_TURBO, FEATURE_CORE_SENSOR,
						 FEATURE_PACKAGE_SENSOR, FEATURE_HWP };
	const struct identity *id = &machine->identity;

	if (id->maker == MAKER_OTHER)
		return;
	text_add_format(out, "CPUID(1): family:model:stepping 0x%x:%x:%x (%d:%d:%d)\nCPUID(6):",
			id->family, id->model, id->stepping, id->family, id->model, id->stepping);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		text_add_format(out, "%s %s%s", i ? "," : "",
				id->features & features[i] ? "" : "No-", names[i]);
	text_add_char(out, '\n');
}

static void add_register(struct text *out, const struct package_settings *package, const char *name,
			 enum setting_msr msr)
{
	text_add_format(out, "cpu%d: %s: 0x%08" PRIx64, package->cpu_number, name,
			package->raw.value[msr]);
}

static void add_ratio(struct text *out, const struct package_settings *package, int64_t ratio,
		      const char *words)
{
	double bus_mhz = (double)package->bus_khz / 1e3;

	text_add_format(out, "\n%d * %.1f = %.1f MHz %s", (int)ratio, bus_mhz,
			(double)ratio * bus_mhz, words);
}

static void add_turbo(struct text *out, const struct package_settings *package, const char *name,
		      enum setting_msr msr, const struct turbo_steps *steps)
{
	if (!steps->count)
		return;
	add_register(out, package, name, msr);
	for (size_t i = steps->count; i-- > 0;)
		add_ratio(out, package, steps->items[i].ratio,
			  phrase("max turbo %d active cores", steps->items[i].cores).text);
	text_add_char(out, '\n');
}

static void add_clocks(struct text *out, const struct package_settings *package)
{
	if (package->bus_khz == UNKNOWN || package->base_ratio == UNKNOWN)
		return;
	add_register(out, package, "MSR_PLATFORM_INFO", PLATFORM_INFO);
	if (package->efficient_ratio != UNKNOWN)
		add_ratio(out, package, package->efficient_ratio, "max efficiency frequency");
	add_ratio(out, package, package->base_ratio, "base frequency\n");
	add_turbo(out, package, "MSR_TURBO_RATIO_LIMIT", TURBO_RATIOS, &package->turbo);
	add_turbo(out, package, "MSR_SECONDARY_TURBO_RATIO_LIMIT", TURBO_RATIOS_SMALL,
		  &package->small_core_turbo);
}

/* The register also holds the least and the most power, and the longest window. */
static void add_rated_power(struct text *out, const struct package_settings *package)
{
	const struct raw_msrs *raw = &package->raw;

	if (package->tdp_uw == UNKNOWN)
		return;
	double tdp_w = (double)package->tdp_uw / 1e6;
	double unit_w = tdp_w / (double)settings_field(raw, PKG_POWER_INFO, 14, 0);
	double unit_s = ldexp(1, -(int)settings_field(raw, RAPL_UNITS, 19, 16));

	add_register(out, package, "MSR_PKG_POWER_INFO", PKG_POWER_INFO);
	text_add_format(out, " (%.0f W TDP, RAPL %.0f - %.0f W, %f sec.)\n", tdp_w,
			(double)settings_field(raw, PKG_POWER_INFO, 30, 16) * unit_w,
			(double)settings_field(raw, PKG_POWER_INFO, 46, 32) * unit_w,
			(double)settings_field(raw, PKG_POWER_INFO, 53, 48) * unit_s);
}

/* The lines of turbostat's start-up dump that programs read. */
static void add_preamble(struct text *out, struct session *session)
{
	struct settings_request request = session_settings_request(session);
	struct settings settings FREED_BY(settings_free) = { 0 };
	int n_read = 0;

	text_add(out, TURBOSTAT_VERSION_LINE);
	add_identity(out, &session->meter.machine);
	settings_load_msrs(&settings, &request);
	for (EACH(package, settings.packages, settings.n_packages)) {
		if (package->cpu_number < 0)
			continue;
		if (!n_read++)
			add_clocks(out, package);
		add_rated_power(out, package);
	}
}

/* Writes the preamble to the file of --out, or else to standard output. */
static int put(struct turbostat *turbostat)
{
	struct reports reports FREED_BY(reports_close) = { 0 };

	turbostat->options.command = NULL;
	privilege_drop(&turbostat->session->privilege, false);
	int status = reports_open(&reports, &turbostat->options, NULL);

	return status ? status
		      : reports_write(&reports, NULL, NULL, text_string(&turbostat->preamble));
}

static int list_columns(struct turbostat *turbostat)
{
	for (EACH_COLUMN(column, &turbostat->columns))
		text_add_item(&turbostat->preamble, ",", "%s", column->name);
	text_add_char(&turbostat->preamble, '\n');
	return put(turbostat);
}

/* For --Dump: the wanted counters as they stand. */
static int dump_counts(struct turbostat *turbostat, struct session *session)
{
	struct catalogue *catalogue = &session->meter.catalogue;
	const struct topology *topology = catalogue->topology;
	struct text *out = &turbostat->preamble;

	selection_want(&turbostat->columns, catalogue);
	int status = session_start(session, false);

	if (status != STATUS_OK)
		return status;
	struct raw *snapshot FREED = ALLOC(struct raw, catalogue->n_slots);

	source_set_read(&session->meter.source_set, snapshot);
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		text_add_format(out, "%sCPU: %d\n", cpu ? "\n" : "", topology->cpus[cpu].number);
		for (size_t i = 0; i < catalogue->n_wanted; i++) {
			const struct counter *counter = catalogue->wanted[i];
			int unit = topology->cpus[cpu].unit[counter->scope];
			const struct raw *raw = &snapshot[counter->slot + unit];

			if (raw->valid && topology->units[counter->scope][unit].first_cpu == cpu)
				text_add_format(out, "%s%s%s: %016" PRIX64 "\n", counter->name,
						*counter->variant ? " " : "", counter->variant,
						raw->value);
		}
	}
	return put(turbostat);
}

/*
 * Scripts name columns that only some machines have, and some take any message for an error. So
 * --quiet passes over what the machine simply lacks, as long as there is something to print.
 */
static int explain_named(const struct turbostat *turbostat, const struct session *session)
{
	int status = STATUS_OK;

	for (EACH_COLUMN(column, &turbostat->named)) {
		bool is_added = column_has(column, COLUMN_ADDED);

		if (column->availability == AVAILABLE ||
		    (turbostat->options.quiet && turbostat->columns.count && !is_added &&
		     column->why->obstacle != OBSTACLE_DENIED))
			continue;
		say("%s cannot be measured: %s", column->name, reason_text(column->why).text);
		/* turbostat gives up on an unreadable file, and on an MSR under --no-msr. */
		const struct origin *origin =
			is_added ? addition_origin(&session->meter.columns, column) : NULL;

		if (origin && (origin->kind == ORIGIN_FILE ||
			       (origin->kind == ORIGIN_MSR && session->options->no_msr)))
			status = STATUS_FAILURE;
	}
	return status;
}

static void introduce(struct turbostat *turbostat, struct session *session)
{
	struct text *preamble = &turbostat->preamble;

	add_preamble(preamble, session);
	if (!turbostat->options.out_paths.count) {
		userfile_write(STDERR_FILENO, preamble);
		text_clear(preamble);
	}
	if (!turbostat->has_shown)
		explain_missing_columns(&session->meter.columns, &session->meter.machine,
					&turbostat->options.column_request,
					&session->meter.notices);
}

static int print_tables(struct turbostat *turbostat, struct session *session)
{
	struct live live FREED_BY(live_free);

	live_init(&live, session);
	live.samples_on_enter = !turbostat->options.command;
	live.bare_statuses = session->loop.dies_by_signal = true;
	return outputs_run(&live.producer, NULL);
}

static int measure(struct turbostat *turbostat, struct session *session)
{
	int status = turbostat_choose(turbostat);

	if (status != STATUS_OK)
		return status;
	if (turbostat->options.list)
		return list_columns(turbostat);
	if (!turbostat->options.quiet)
		introduce(turbostat, session);
	if (explain_named(turbostat, session) != STATUS_OK)
		return STATUS_FAILURE;
	if (!turbostat->columns.count && !turbostat->options.command && !turbostat->dump)
		return say_failure("nothing that was asked for can be measured");
	return (turbostat->dump ? dump_counts : print_tables)(turbostat, session);
}

static int turbostat_main(void *parsed)
{
	struct turbostat *turbostat = parsed;
	struct options *options = &turbostat->options;

	if (options->help || options->version) {
		if (options->help)
			turbostat_add_help(&turbostat->preamble);
		else
			text_add(&turbostat->preamble, TURBOSTAT_VERSION_LINE);
		userfile_write(STDERR_FILENO, &turbostat->preamble);
		return options->help ? STATUS_FAILURE : STATUS_OK;
	}
	options->no_perf |= turbostat->dump;
	if (turbostat->summary_only)
		turbostat->shortest_row = BLOCK_OF_SUMMARY;
	if (options->command)
		options->count = options->period_ns = 0;
	struct session session FREED_BY(session_close);

	turbostat->session = &session;
	return session_open(&session, options) ? STATUS_FAILURE : measure(turbostat, &session);
}

static void turbostat_free(void *options)
{
	struct turbostat *turbostat = options;

	names_free(&turbostat->steps);
	selection_free(&turbostat->named);
	selection_free(&turbostat->columns);
	text_free(&turbostat->preamble);
	names_free(&turbostat->options.out_paths);
}

const struct subcommand turbostat_subcommand = {
	.name = "--turbostat",
	.help = "Take turbostat's options, and print what it prints.",
	.tables = { turbostat_option_rows },
	.formats = (const struct format *const[]){ &turbostat_format, NULL },
	.takes_command = true,
	.stands_in_for = "turbostat",
	.options_size = sizeof(struct turbostat),
	.defaults = &(const struct turbostat){ .options.period_ns = 5 * NS_PER_S },
	.free_options = turbostat_free,
	.main = turbostat_main,
};
