#include "source/registers.h"

#include "machine/model.h"
#include "machine/msr.h"

#include <math.h>

/* Intel SDM volume 4; AMD's Processor Programming Reference for family 17h, section 2.1.14. */
enum {
	INTEL_RAPL_UNITS = 0x606,
	PHI_CORE_C6 = 0x3FF,
	ATOM_PKG_C6 = 0x3FA,
};
#define AMD_RAPL_UNITS 0xC0010299U

/* A processor has the register if it is of that maker, if any, and has the trait or the feature. */
static const struct known_register {
	const char *counter;
	uint32_t address;
	enum scope scope;
	enum maker maker;
	unsigned trait, feature;
	enum encoding encoding;
} registers[] = {
#define ANY(name, at, where, needs)                 \
	{                                           \
		name, at, where, .feature = (needs) \
	}
#define BY_MODEL(name, at, where, needs, ...)                               \
	{                                                                   \
		name, at, where, MAKER_INTEL, .trait = (needs), __VA_ARGS__ \
	}
#define BY_CPUID(name, at, where, of, needs, ...)                    \
	{                                                            \
		name, at, where, of, .feature = (needs), __VA_ARGS__ \
	}
	ANY("tsc", 0x10, SCOPE_CPU, 0),
	ANY("reference_tsc", 0x10, SCOPE_SYSTEM, 0),
	ANY("aperf", 0xE8, SCOPE_CPU, FEATURE_APERF),
	ANY("mperf", 0xE7, SCOPE_CPU, FEATURE_APERF),
	BY_MODEL("smi", 0x34, SCOPE_CPU, HAS_SMI_COUNT, .encoding = ENCODING_COUNT32),
	BY_MODEL("core_c1", 0x660, SCOPE_CORE, HAS_CORE_C1),
	BY_MODEL("core_c3", 0x3FC, SCOPE_CORE, HAS_CORE_C3),
	BY_MODEL("core_c6", PHI_CORE_C6, SCOPE_CORE, QUIRK_PHI),
	BY_MODEL("core_c6", 0x3FD, SCOPE_CORE, HAS_CORE_C6),
	BY_MODEL("core_c7", 0x3FE, SCOPE_CORE, HAS_CORE_C7),
	BY_MODEL("module_c6", 0x664, SCOPE_MODULE, HAS_MODULE_C6),
	BY_MODEL("pkg_c2", 0x60D, SCOPE_DIE, HAS_PKG_C2),
	BY_MODEL("pkg_c3", 0x3F8, SCOPE_DIE, HAS_PKG_C3),
	BY_MODEL("pkg_c6", ATOM_PKG_C6, SCOPE_DIE, QUIRK_PKG_C6_MOVED),
	BY_MODEL("pkg_c6", 0x3F9, SCOPE_DIE, HAS_PKG_C6),
	BY_MODEL("pkg_c7", 0x3FA, SCOPE_DIE, HAS_PKG_C7),
	BY_MODEL("pkg_c8", 0x630, SCOPE_DIE, HAS_PKG_C8),
	BY_MODEL("pkg_c9", 0x631, SCOPE_DIE, HAS_PKG_C9),
	BY_MODEL("pkg_c10", 0x632, SCOPE_DIE, HAS_PKG_C10),
	BY_MODEL("total_c0", 0x658, SCOPE_DIE, HAS_C0_SET),
	BY_MODEL("any_core_c0", 0x659, SCOPE_DIE, HAS_C0_SET),
	BY_MODEL("gpu_c0", 0x65A, SCOPE_DIE, HAS_C0_SET),
	BY_MODEL("core_and_gpu_c0", 0x65B, SCOPE_DIE, HAS_C0_SET),
	BY_MODEL("limit_reasons", 0x64F, SCOPE_DIE, HAS_C0_SET),
	BY_MODEL("pkg_energy", 0x611, SCOPE_DIE, HAS_PKG_ENERGY, .encoding = ENCODING_ENERGY),
	BY_MODEL("cores_energy", 0x639, SCOPE_DIE, HAS_CORES_ENERGY, .encoding = ENCODING_ENERGY),
	BY_MODEL("gpu_energy", 0x641, SCOPE_DIE, HAS_GPU_ENERGY, .encoding = ENCODING_ENERGY),
	BY_MODEL("ram_energy", 0x619, SCOPE_DIE, HAS_RAM_ENERGY, .encoding = ENCODING_ENERGY),
	BY_MODEL("psys_energy", 0x64D, SCOPE_SYSTEM, HAS_PSYS_ENERGY, .encoding = ENCODING_ENERGY),
	BY_MODEL("pkg_throttled", 0x613, SCOPE_DIE, HAS_PKG_THROTTLED,
		 .encoding = ENCODING_RAPL_TIME),
	BY_MODEL("ram_throttled", 0x61B, SCOPE_DIE, HAS_RAM_THROTTLED,
		 .encoding = ENCODING_RAPL_TIME),
	BY_CPUID("core_temp", 0x19C, SCOPE_CORE, MAKER_INTEL, FEATURE_CORE_SENSOR,
		 .encoding = ENCODING_TEMPERATURE),
	BY_CPUID("pkg_temp", 0x1B1, SCOPE_DIE, MAKER_INTEL, FEATURE_PACKAGE_SENSOR,
		 .encoding = ENCODING_TEMPERATURE),
	BY_CPUID("core_status", 0x19C, SCOPE_CORE, MAKER_INTEL, FEATURE_CORE_SENSOR),
	BY_CPUID("pkg_status", 0x1B1, SCOPE_DIE, MAKER_INTEL, FEATURE_PACKAGE_SENSOR),
	BY_CPUID("cores_energy", 0xC001029A, SCOPE_CORE, MAKER_AMD, FEATURE_AMD_RAPL,
		 .encoding = ENCODING_ENERGY),
	BY_CPUID("pkg_energy", 0xC001029B, SCOPE_PACKAGE, MAKER_AMD, FEATURE_AMD_RAPL,
		 .encoding = ENCODING_ENERGY),
};

static bool has_register(const struct known_register *known, const struct identity *identity)
{
	if (identity->maker == MAKER_OTHER || (known->maker && known->maker != identity->maker))
		return false;
	return (model_of(identity).traits & known->trait) == known->trait &&
	       (identity->features & known->feature) == known->feature;
}

static struct register_plan plan_for(const struct known_register *known,
				     const struct identity *identity)
{
	struct register_plan plan = { known->address, 0, known->scope, known->encoding, false };

	if (known->encoding == ENCODING_ENERGY || known->encoding == ENCODING_RAPL_TIME)
		plan.unit_address =
			identity->maker == MAKER_AMD ? AMD_RAPL_UNITS : INTEL_RAPL_UNITS;
	/* A hypervisor may answer 0 for whatever it does not pass through. */
	plan.never_zero = known->encoding == ENCODING_ENERGY || known->maker == MAKER_OTHER ||
			  identity->features & FEATURE_GUEST;
	return plan;
}

bool register_plan(struct register_plan *plan, const struct counter *counter,
		   const struct identity *identity, struct reason *why)
{
	bool unlisted = identity->maker == MAKER_INTEL && !model_of(identity).traits;

	if (counter->origin.kind == ORIGIN_MSR) {
		*plan = (struct register_plan){ .address = counter->origin.msr,
						.scope = counter->scope };
		if (counter->origin.range)
			plan->encoding = ENCODING_COUNT32;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (!counter_is(counter, registers[i].counter))
			continue;
		if (has_register(&registers[i], identity)) {
			*plan = plan_for(&registers[i], identity);
			return true;
		}
		if (unlisted && registers[i].trait)
			reason_give(why, OBSTACLE_ABSENT, "",
				    "pwrstat does not know the registers of family %d model 0x%X",
				    identity->family, identity->model);
	}
	return false;
}

double register_cycle_scale(const struct counter *counter, const struct identity *identity)
{
	bool counts_cycles = counter_is(counter, "aperf") || counter_is(counter, "mperf");

	return counts_cycles && model_of(identity).traits & QUIRK_PHI ? 1024 : 1;
}

double register_scale(const struct register_plan *plan, const struct counter *counter,
		      const struct identity *identity, uint64_t units)
{
	unsigned traits = model_of(identity).traits;
	int energy_unit = (int)msr_field(units, 12, 8);
	int time_unit = (int)msr_field(units, 19, 16);

	if (plan->encoding == ENCODING_RAPL_TIME)
		return ldexp(1, time_unit ? -time_unit : -10);
	if (plan->encoding != ENCODING_ENERGY)
		return register_cycle_scale(counter, identity);
	if (traits & QUIRK_FIXED_RAM_UNIT && counter_is(counter, "ram_energy"))
		return 0x1p-16;
	if (traits & QUIRK_JOULE_PSYS_UNIT && counter_is(counter, "psys_energy"))
		return 1;
	return traits & QUIRK_MICROJOULE_UNIT ? ldexp(1e-6, energy_unit) : ldexp(1, -energy_unit);
}
