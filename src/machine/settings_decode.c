/* What the bits of Intel's registers mean: Intel SDM volume 4, chapter 2. */
#include "machine/settings_msr.h"

#include "machine/model.h"
#include "machine/msr.h"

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

struct cstate_config settings_decode_cstates(const struct raw_msrs *raw,
					     const struct identity *identity)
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
		config.limit_name = limit_names[model_of(identity).limit_codes][config.limit_code];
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

static void add_steps_by_core(struct turbo_steps *steps, const struct raw_msrs *raw,
			      enum setting_msr msr, int first_cores, int count)
{
	for (int i = 0; i < count; i++)
		add_step(steps, first_cores + i, byte_of(raw, msr, i));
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

	/* Nehalem-EX, Westmere-EX and Silvermont keep something else in that register. */
	if (!raw->is_read[TURBO_RATIOS] || is_among(identity, "\x2E\x2F\x37"))
		return;
	if (model.traits & QUIRK_PHI) {
		add_phi_steps(steps, raw);
	} else if (model.limit_codes == CODES_SKX || is_among(identity, "\x5C\x5F\x86")) {
		for (int i = 0; i < N_RATIO_BYTES; i++)
			add_step(steps, byte_of(raw, TURBO_RATIOS_1, i),
				 byte_of(raw, TURBO_RATIOS, i));
	} else {
		add_steps_by_core(steps, raw, TURBO_RATIOS, 1, N_RATIO_BYTES);
		if (is_among(identity, "\x3E\x3F"))
			add_steps_by_core(steps, raw, TURBO_RATIOS_1, 9, N_RATIO_BYTES);
		if (is_among(identity, "\x3F"))
			add_steps_by_core(steps, raw, TURBO_RATIOS_2, 17, 2);
	}
	add_steps_by_core(&package->small_core_turbo, raw, TURBO_RATIOS_SMALL, 1, N_RATIO_BYTES);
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
static void decode_limit(struct power_limit *limit, const struct raw_msrs *raw, struct model model)
{
	int low = 32 * limit->index;
	int exponent = (int)settings_field(raw, PKG_POWER_LIMIT, low + 21, low + 17);
	int quarters = (int)settings_field(raw, PKG_POWER_LIMIT, low + 23, low + 22);
	int unit = (int)settings_field(raw, RAPL_UNITS, 19, 16);

	limit->limit_uw = power_uw(raw, PKG_POWER_LIMIT, low, model);
	limit->window_us = limit->max_uw = UNKNOWN;
	if (limit->limit_uw == UNKNOWN)
		return;
	if (!bit(raw, PKG_POWER_LIMIT, low + 15))
		limit->limit_uw = 0;
	if (!(model.traits & QUIRK_MICROJOULE_UNIT))
		limit->window_us = llround(ldexp(1e6 * (1 + quarters / 4.0), exponent - unit));
}

static void decode_power(struct package_settings *package, struct model model)
{
	const struct raw_msrs *raw = &package->raw;

	package->tdp_uw = positive(power_uw(raw, PKG_POWER_INFO, 0, model));
	package->power_limit_locked = bit(raw, PKG_POWER_LIMIT, 63);
	package->limits[0] = (struct power_limit){ 0, "long_term" };
	package->limits[1] = (struct power_limit){ 1, "short_term" };
	for (size_t i = 0; i < ARRAY_SIZE(package->limits); i++)
		decode_limit(&package->limits[i], raw, model);
}

static struct hwp decode_hwp(struct raw_msrs raw)
{
	if (bit(&raw, HWP_ENABLE, 0) != 1)
		raw.is_read[HWP_CAPABILITIES] = raw.is_read[HWP_REQUEST] = false;
	return (struct hwp){
		.enabled = bit(&raw, HWP_ENABLE, 0),
		.highest = byte_of(&raw, HWP_CAPABILITIES, 0),
		.guaranteed = byte_of(&raw, HWP_CAPABILITIES, 1),
		.efficient = byte_of(&raw, HWP_CAPABILITIES, 2),
		.lowest = byte_of(&raw, HWP_CAPABILITIES, 3),
		.min = byte_of(&raw, HWP_REQUEST, 0),
		.max = byte_of(&raw, HWP_REQUEST, 1),
		.desired = byte_of(&raw, HWP_REQUEST, 2),
		.preference = byte_of(&raw, HWP_REQUEST, 3),
	};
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
	package->obeys_prochot = bit(raw, POWER_CONTROL, 0);
	package->promotes_c1e = bit(raw, POWER_CONTROL, 1);
	package->cstates = settings_decode_cstates(raw, identity);
	package->tjmax_c = positive(byte_of(raw, TEMPERATURE_TARGET, 2));
	package->tjmax_offset_c =
		has_tjmax_offset ? settings_field(raw, TEMPERATURE_TARGET, 29, 24) : UNKNOWN;
	package->hwp = decode_hwp(*raw);
	decode_turbo(package, identity);
	decode_power(package, model);
}
