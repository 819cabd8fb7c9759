/* Reads and decodes the settings in Intel's registers: Intel SDM volume 4, chapter 2. */
#include "machine/settings.h"

#include "base/parse.h"
#include "machine/model.h"

#include <errno.h>
#include <math.h>

enum { N_LIMIT_CODES = 16, N_RATIO_BYTES = 8 };

static const char *const limit_names[][N_LIMIT_CODES] = {
	[CODES_NHM] = { "pc0", "pc1", "pc3", "pc6", "pc7", [7] = "unlimited" },
	[CODES_SNB] = { "pc0", "pc2", "pc6n", "pc6r", "pc7", "pc7s", [7] = "unlimited" },
	[CODES_HSW] = { "pc0", "pc2", "pc3", "pc6", "pc7", "pc7s", "pc8", "pc9", "unlimited" },
	[CODES_SKX] = { "pc0", "pc2", "pc6n", "pc6r", [7] = "unlimited" },
	[CODES_SLV] = { "pc0", "pc1", [4] = "pc4", [6] = "pc6", "pc7", [14] = "pc6", "pc7" },
	[CODES_AMT] = { "unlimited", "pc1", "pc2", [6] = "pc6", "pc7" },
	[CODES_GLM] = { "unlimited", "pc1", "pc3", "pc6", "pc7", "pc7s", "pc8", "pc9", "pc10" },
};

int64_t settings_field(const struct raw_msrs *raw, enum setting_msr msr, int high, int low)
{
	return raw->is_read[msr] ? (int64_t)msr_field(raw->value[msr], high, low) : UNKNOWN;
}

static int64_t bit(const struct raw_msrs *raw, enum setting_msr msr, int position)
{
	return settings_field(raw, msr, position, position);
}

/* For a quantity that no real processor has as 0. */
static int64_t positive(int64_t value)
{
	return value > 0 ? value : UNKNOWN;
}

/* `models` are of family 6, a byte each. */
static bool is_among(const struct identity *identity, const char *models)
{
	return identity->family == 6 && identity->model <= UINT8_MAX && identity->model &&
	       strchr(models, identity->model);
}

static struct cstate_config decode_cstates(const struct raw_msrs *raw, struct model model)
{
	struct cstate_config config = {
		.limit_code = settings_field(raw, CSTATE_CONFIG, 3, 0),
		.limit = UNKNOWN,
		.locked = bit(raw, CSTATE_CONFIG, 15),
		.demotes_c3 = bit(raw, CSTATE_CONFIG, 25),
		.demotes_c1 = bit(raw, CSTATE_CONFIG, 26),
		.undemotes_c3 = bit(raw, CSTATE_CONFIG, 27),
		.undemotes_c1 = bit(raw, CSTATE_CONFIG, 28),
	};

	if (config.limit_code != UNKNOWN)
		config.limit_name = limit_names[model.limit_codes][config.limit_code];
	if (config.limit_name)
		config.limit = config.limit_name[0] == 'p' ? strtol(config.limit_name + 2, NULL, 10)
							   : UNLIMITED;
	return config;
}

static int64_t bus_khz(const struct raw_msrs *raw, struct model model)
{
	static const int64_t silvermont_khz[] = { 83300, 100000, 133300, 116700, 80000 };
	int64_t code = settings_field(raw, BUS_FREQUENCY, 3, 0);

	if (model.limit_codes == CODES_UNKNOWN || model.limit_codes == CODES_AMT)
		return UNKNOWN;
	if (model.limit_codes == CODES_SLV)
		return (uint64_t)code < ARRAY_SIZE(silvermont_khz) ? silvermont_khz[code] : UNKNOWN;
	return model.limit_codes == CODES_NHM ? 133333 : 100000;
}

static int byte_of(const struct raw_msrs *raw, enum setting_msr msr, int index)
{
	return (int)settings_field(raw, msr, 8 * index + 7, 8 * index);
}

static void add_step(struct turbo_steps *steps, int cores, int ratio)
{
	if (cores > 0 && ratio > 0)
		steps->items[steps->count++] = (struct turbo_step){ cores, ratio };
}

/* Each byte is the ratio for one more active core. They run on into the next register. */
static void add_steps_by_core(struct turbo_steps *steps, const struct raw_msrs *raw,
			      enum setting_msr msr, int count)
{
	for (int i = 0; i < count; i++)
		add_step(steps, 1 + i, byte_of(raw, msr + i / N_RATIO_BYTES, i % N_RATIO_BYTES));
}

/* Each later byte adds cores in its low 5 bits and lowers the ratio in its high 3. */
static void add_phi_steps(struct turbo_steps *steps, const struct raw_msrs *raw)
{
	int cores = byte_of(raw, TURBO_RATIOS, 0) >> 1;
	int ratio = byte_of(raw, TURBO_RATIOS, 1);

	add_step(steps, cores, ratio);
	for (int i = 2; i < N_RATIO_BYTES; i++) {
		int change = byte_of(raw, TURBO_RATIOS, i);

		cores += change & 0x1F;
		ratio -= change >> 5;
		if (change & 0x1F)
			add_step(steps, cores, ratio);
	}
}

static void decode_turbo(struct package_settings *package, const struct identity *identity)
{
	const struct raw_msrs *raw = &package->raw;
	struct model model = model_of(identity);
	struct turbo_steps *steps = &package->turbo;
	int n_cores = is_among(identity, "\x3F") ? 18 : is_among(identity, "\x3E") ? 16 : 8;

	/* Nehalem-EX, Westmere-EX and Silvermont keep something else in that register. */
	if (!raw->is_read[TURBO_RATIOS] || is_among(identity, "\x2E\x2F\x37"))
		return;
	if (model.traits & QUIRK_PHI)
		add_phi_steps(steps, raw);
	else if (model.limit_codes == CODES_SKX || is_among(identity, "\x5C\x5F\x86"))
		for (int i = 0; i < N_RATIO_BYTES; i++)
			add_step(steps, byte_of(raw, TURBO_RATIOS_1, i),
				 byte_of(raw, TURBO_RATIOS, i));
	else
		add_steps_by_core(steps, raw, TURBO_RATIOS, n_cores);
	add_steps_by_core(&package->small_core_turbo, raw, TURBO_RATIOS_SMALL, N_RATIO_BYTES);
}

static int64_t power_uw(const struct raw_msrs *raw, enum setting_msr msr, int low,
			struct model model)
{
	int64_t count = settings_field(raw, msr, low + 14, low);
	int64_t unit = settings_field(raw, RAPL_UNITS, 3, 0);

	if (count == UNKNOWN || unit == UNKNOWN)
		return UNKNOWN;
	return model.traits & QUIRK_MICROJOULE_UNIT ? (count * 1000) << unit
						    : (count * 1000000) >> unit;
}

/* The short-term limit has the layout of the long-term one, 32 bits higher. */
static struct power_limit decode_limit(const struct raw_msrs *raw, int index, const char *name,
				       struct model model)
{
	int low = 32 * index;
	int exponent = (int)settings_field(raw, PKG_POWER_LIMIT, low + 21, low + 17);
	int quarters = (int)settings_field(raw, PKG_POWER_LIMIT, low + 23, low + 22);
	int unit = (int)settings_field(raw, RAPL_UNITS, 19, 16);
	struct power_limit limit = { index, "", power_uw(raw, PKG_POWER_LIMIT, low, model), UNKNOWN,
				     UNKNOWN };

	COPY_LINE(limit.name, name);
	if (limit.limit_uw != UNKNOWN && !(model.traits & QUIRK_MICROJOULE_UNIT))
		limit.window_us = llround(ldexp(1e6 * (1 + quarters / 4.0), exponent - unit));
	if (limit.limit_uw != UNKNOWN && !bit(raw, PKG_POWER_LIMIT, low + 15))
		limit.limit_uw = 0;
	return limit;
}

void settings_decode(struct package_settings *package, const struct identity *identity)
{
	const struct raw_msrs *raw = &package->raw;
	struct model model = model_of(identity);
	bool has_tjmax_offset = bit(raw, PLATFORM_INFO, 30) == 1;

	package->bus_khz = bus_khz(raw, model);
	package->base_ratio = positive(byte_of(raw, PLATFORM_INFO, 1));
	package->efficient_ratio = positive(byte_of(raw, PLATFORM_INFO, 5));
	package->turbo_disabled = bit(raw, MISC_ENABLE, 38);
	package->promotes_c1e = bit(raw, POWER_CONTROL, 1);
	package->cstates = decode_cstates(raw, model);
	package->tjmax_c = positive(byte_of(raw, TEMPERATURE_TARGET, 2));
	package->tjmax_offset_c =
		has_tjmax_offset ? settings_field(raw, TEMPERATURE_TARGET, 29, 24) : UNKNOWN;
	decode_turbo(package, identity);
	package->tdp_uw = positive(power_uw(raw, PKG_POWER_INFO, 0, model));
	package->power_limit_locked = bit(raw, PKG_POWER_LIMIT, 63);
	package->limits[0] = decode_limit(raw, 0, "long_term", model);
	package->limits[1] = decode_limit(raw, 1, "short_term", model);
}

static const struct {
	uint32_t address;
	enum feature feature; /* CPUID's promise of it; without one it takes a known model */
	unsigned trait;
	bool is_optional; /* not every model has it, so a refusal is no fault */
} msrs[N_SETTING_MSRS] = {
	[PLATFORM_INFO] = { 0xCE },
	[CSTATE_CONFIG] = { 0xE2 },
	[CLOCK_MODULATION] = { 0x19A, FEATURE_CORE_SENSOR, .is_optional = true },
	[MISC_ENABLE] = { 0x1A0 },
	[TEMPERATURE_TARGET] = { 0x1A2, FEATURE_CORE_SENSOR },
	[TURBO_RATIOS] = { 0x1AD, .is_optional = true },
	[TURBO_RATIOS_1] = { 0x1AE, .is_optional = true },
	[TURBO_RATIOS_2] = { 0x1AF, .is_optional = true },
	[POWER_CONTROL] = { 0x1FC, .is_optional = true },
	[RAPL_UNITS] = { 0x606, .trait = HAS_PKG_ENERGY },
	[PKG_POWER_LIMIT] = { 0x610, .trait = HAS_PKG_ENERGY },
	[PKG_POWER_INFO] = { 0x614, .trait = HAS_PKG_ENERGY, .is_optional = true },
	[TURBO_RATIOS_SMALL] = { 0x650, .trait = HAS_C0_SET, .is_optional = true },
	[HWP_ENABLE] = { 0x770, FEATURE_HWP },
	[HWP_CAPABILITIES] = { 0x771, FEATURE_HWP, .is_optional = true },
	[HWP_REQUEST] = { 0x774, FEATURE_HWP, .is_optional = true },
	[BUS_FREQUENCY] = { 0xCD, .trait = QUIRK_PKG_C6_MOVED, .is_optional = true },
};

static bool has_msr(const struct machine *machine, enum setting_msr msr)
{
	struct model model = model_of(&machine->identity);

	if (msr == TURBO_RATIOS_SMALL && !topology_is_hybrid(&machine->topology))
		return false;
	if (msrs[msr].feature)
		return machine_has(machine, msrs[msr].feature);
	return model.traits && (model.traits & msrs[msr].trait) == msrs[msr].trait;
}

/* A bit for each register that is worth trying. A hypervisor answers with values of its own. */
static unsigned choose_msrs(const struct settings_request *request, struct reason *why)
{
	const struct identity *identity = &request->machine->identity;
	unsigned chosen = 0;

	if (identity->maker != MAKER_INTEL)
		reason_give(why, OBSTACLE_ABSENT, "", "only Intel processors have these registers");
	else if (machine_has(request->machine, FEATURE_GUEST))
		reason_give(why, OBSTACLE_ABSENT, "run pwrstat on the host",
			    "a virtual machine does not see the processor's registers");
	else if (request->no_msr)
		reason_give(why, OBSTACLE_LEFT_OUT, "", "reading MSRs is turned off");
	for (int msr = 0; msr < N_SETTING_MSRS && !why->obstacle; msr++)
		chosen |= (unsigned)has_msr(request->machine, msr) << msr;
	if (!model_of(identity).traits)
		reason_give(why, OBSTACLE_ABSENT, "",
			    "pwrstat does not know the registers of family %d model 0x%X",
			    identity->family, identity->model);
	return chosen;
}

/* Returns the number of the CPU that was read, or -1. */
static int read_msrs(struct raw_msrs *raw, unsigned chosen, int cpu,
		     const struct settings_request *request, struct reason *why)
{
	if (cpu < 0)
		return -1;
	int number = request->machine->topology.cpus[cpu].number;
	int fd = chosen ? msr_open(request->root, number) : -1;

	if (chosen && fd < 0)
		msr_explain(why, fd, 0, request->privilege);
	for (int msr = 0; fd >= 0 && msr < N_SETTING_MSRS; msr++) {
		if (!(chosen >> msr & 1))
			continue;
		int error = file_read_at(fd, &raw->value[msr], sizeof(uint64_t), msrs[msr].address);

		raw->is_read[msr] = !error;
		if (error && !(error == -EIO && msrs[msr].is_optional))
			msr_explain(why, error, msrs[msr].address, request->privilege);
	}
	file_close(&fd);
	return number;
}

void settings_load_msrs(struct settings *settings, const struct settings_request *request)
{
	const struct machine *machine = request->machine;
	const int *count = machine->topology.count;
	struct reason *why = &settings->msr_why;
	unsigned chosen = choose_msrs(request, why);
	int *of_packages FREED = machine_readers(machine, SCOPE_PACKAGE, NULL);
	int *of_cores FREED =
		request->every_core ? machine_readers(machine, SCOPE_CORE, NULL) : NULL;

	settings->packages =
		of_packages ? ALLOC(struct package_settings, count[SCOPE_PACKAGE]) : NULL;
	settings->n_packages = settings->packages ? count[SCOPE_PACKAGE] : 0;
	for (int i = 0; i < settings->n_packages; i++) {
		struct package_settings *package = &settings->packages[i];

		package->cpu_number =
			read_msrs(&package->raw, chosen, of_packages[i], request, why);
		settings_decode(package, &machine->identity);
	}
	settings->cores = of_cores ? ALLOC(struct core_settings, count[SCOPE_CORE]) : NULL;
	chosen &= 1 << CSTATE_CONFIG | 1 << CLOCK_MODULATION;
	for (int i = 0; settings->cores && i < count[SCOPE_CORE]; i++) {
		struct raw_msrs raw = { 0 };

		read_msrs(&raw, chosen, of_cores[i], request, why);
		settings->cores[i].cstates = decode_cstates(&raw, model_of(&machine->identity));
		settings->cores[i].modulates_clock = bit(&raw, CLOCK_MODULATION, 4);
	}
}
