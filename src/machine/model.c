/* Which model-specific registers each of Intel's models has, and how they are read. */
#include "machine/model.h"

#include <errno.h>

enum {
	C36 = HAS_CORE_C3 | HAS_CORE_C6,
	C367 = C36 | HAS_CORE_C7,
	C16 = HAS_CORE_C1 | HAS_CORE_C6,
	C167 = C16 | HAS_CORE_C7,
	PC26 = HAS_PKG_C2 | HAS_PKG_C6,
	PC36 = HAS_PKG_C3 | HAS_PKG_C6,
	PC236 = PC26 | HAS_PKG_C3,
	PC2367 = PC236 | HAS_PKG_C7,
	PC_ALL = PC2367 | HAS_PKG_C8 | HAS_PKG_C9 | HAS_PKG_C10,
	PKG_CORES = HAS_PKG_ENERGY | HAS_CORES_ENERGY,
	CLIENT = PKG_CORES | HAS_GPU_ENERGY,
	SERVER = HAS_PKG_ENERGY | HAS_RAM_ENERGY | HAS_PKG_THROTTLED | HAS_RAM_THROTTLED,
	OLD_SERVER = SERVER | QUIRK_FIXED_RAM_UNIT,
	NEW_SERVER = SERVER | HAS_PSYS_ENERGY,
	NEW_CLIENT = CLIENT | NEW_SERVER | HAS_C0_SET,
};

/* Intel SDM volume 4, chapter 2. Outside family 6, a number is family << 8 | model. */
static const struct {
	uint16_t models[13];
	struct model model;
} groups[] = {
	/* Nehalem, Westmere */
	{ { 0x1A, 0x1E, 0x1F, 0x2E, 0x25, 0x2C, 0x2F }, { C36 | PC36, CODES_NHM } },
	/* Sandy Bridge, Ivy Bridge; their servers */
	{ { 0x2A, 0x3A }, { C367 | PC2367 | CLIENT, CODES_SNB } },
	{ { 0x2D, 0x3E }, { C367 | PC2367 | SERVER | HAS_CORES_ENERGY, CODES_SNB } },
	/* Haswell, Broadwell; their low-power parts; their servers */
	{ { 0x3C, 0x46, 0x47 }, { C367 | PC2367 | CLIENT, CODES_HSW } },
	{ { 0x45, 0x3D }, { C367 | PC_ALL | CLIENT, CODES_HSW } },
	{ { 0x3F }, { C367 | PC2367 | OLD_SERVER, CODES_HSW } },
	{ { 0x4F, 0x56 }, { C36 | PC236 | OLD_SERVER, CODES_HSW } },
	/* Skylake to Comet Lake */
	{ { 0x4E, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6 },
	  { C367 | PC_ALL | NEW_CLIENT | HAS_SKYLAKE_REASONS, CODES_HSW } },
	/* Cannon Lake to Rocket Lake, Lakefield */
	{ { 0x66, 0x7D, 0x7E, 0x9D, 0x8C, 0x8D, 0xA7, 0x8A },
	  { C167 | PC_ALL | NEW_CLIENT, CODES_HSW } },
	/* Alder Lake to Arrow Lake, Bartlett Lake */
	{ { 0x97, 0x9A, 0xBE, 0xB7, 0xBA, 0xBF, 0xD7, 0xAA, 0xAC, 0xB5, 0xC5, 0xC6 },
	  { C167 | PC236 | HAS_PKG_C8 | HAS_PKG_C10 | NEW_CLIENT, CODES_HSW } },
	/* Lunar, Panther, Wildcat and Nova Lake */
	{ { 0xBD, 0xCC, 0xE5, 0xD5, 0x1201, 0x1203 },
	  { C167 | PC26 | HAS_PKG_C10 | NEW_CLIENT, CODES_HSW } },
	/* Skylake and Cascade Lake servers; Ice Lake servers */
	{ { 0x55 }, { HAS_CORE_C6 | PC26 | OLD_SERVER, CODES_SKX } },
	{ { 0x6A, 0x6C }, { C16 | PC26 | OLD_SERVER | HAS_PSYS_ENERGY, CODES_SKX } },
	/* Sapphire, Emerald and Granite Rapids; Diamond Rapids */
	{ { 0x8F, 0xCF, 0xAD, 0xAE },
	  { C16 | PC26 | NEW_SERVER | QUIRK_JOULE_PSYS_UNIT, CODES_SKX } },
	{ { 0x1301 }, { C16 | HAS_MODULE_C6 | PC26, CODES_SKX } },
	/* Sierra Forest, Clearwater Forest; Grand Ridge */
	{ { 0xAF, 0xDD }, { C16 | HAS_MODULE_C6 | PC26 | NEW_SERVER, CODES_SKX } },
	{ { 0xB6 }, { C16 | HAS_MODULE_C6 | NEW_SERVER, CODES_SKX } },
	/* Silvermont; Avoton; Airmont */
	{ { 0x37 },
	  { C16 | HAS_MODULE_C6 | HAS_PKG_C6 | QUIRK_PKG_C6_MOVED | PKG_CORES |
		    QUIRK_MICROJOULE_UNIT,
	    CODES_SLV } },
	{ { 0x4D }, { HAS_CORE_C6 | PC36 | QUIRK_PKG_C6_MOVED | PKG_CORES, CODES_SLV } },
	{ { 0x4C }, { C36 | PC36 | QUIRK_PKG_C6_MOVED, CODES_AMT } },
	/* Goldmont; Denverton; Tremont; its server */
	{ { 0x5C, 0x7A }, { C367 | PC_ALL | HAS_PKG_ENERGY, CODES_GLM } },
	{ { 0x5F }, { C16 | PC26 | SERVER | HAS_CORES_ENERGY, CODES_GLM } },
	{ { 0x96, 0x9C }, { HAS_CORE_C6 | HAS_CORE_C7 | PC_ALL | CLIENT | SERVER, CODES_GLM } },
	{ { 0x86 }, { HAS_CORE_C6 | HAS_PKG_ENERGY | HAS_PKG_THROTTLED, CODES_GLM } },
	/* Xeon Phi */
	{ { 0x57, 0x85 }, { HAS_CORE_C6 | PC36 | OLD_SERVER | QUIRK_PHI, CODES_SKX } },
};

static int model_number(const struct identity *identity)
{
	return identity->family == 6 ? identity->model : identity->family << 8 | identity->model;
}

struct model model_of(const struct identity *identity)
{
	int wanted = identity->maker == MAKER_INTEL && identity->family >= 6
			     ? model_number(identity)
			     : 0;

	for (EACH(group, groups, ARRAY_SIZE(groups)))
		if (wanted && FIND_ROW(group->models, *it == wanted))
			return (struct model){ group->model.traits | HAS_SMI_COUNT,
					       group->model.limit_codes };
	return (struct model){ 0 };
}

/* An Intel model that is not listed is taken to be newer, unless it is a Pentium 4. */
bool model_may_have_rapl(const struct identity *identity)
{
	unsigned traits = model_of(identity).traits;

	if (identity->maker == MAKER_AMD)
		return identity->family >= 0x17;
	if (identity->maker != MAKER_INTEL || identity->family == 15)
		return false;
	return !traits || traits & HAS_PKG_ENERGY || identity->family > 15;
}

/* Against rapl_model_match in arch/x86/events/rapl.c, and the powercap PMU, of Linux 7.2. */
bool model_lacks_rapl_events(const struct identity *identity)
{
	static const uint16_t models[] = { 0xA7,   0x86, 0x96, 0x9C, 0xD7, 0x8A, 0x1201,
					   0x1203, 0x37, 0x4A, 0x4D, 0x4C, 0x5A };

	return identity->maker == MAKER_INTEL && FIND_ROW(models, *it == model_number(identity));
}

int msr_open(const struct root *root, int cpu)
{
	return root_open(root, "/dev/cpu/%d/msr", cpu);
}

int msr_read_once(const struct root *root, int cpu, uint32_t address, uint64_t *value)
{
	int fd FREED_BY(file_close) = msr_open(root, cpu);

	return fd < 0 ? fd : file_read_at(fd, value, sizeof(*value), address);
}

void msr_explain(struct reason *why, int error, uint32_t address, const struct privilege *privilege)
{
	if (error == -ENOENT || error == -ENXIO)
		reason_give(why, OBSTACLE_FAULT, "run: sudo modprobe msr",
			    "there is no /dev/cpu/*/msr");
	else if (error == -EACCES)
		reason_deny(why, privilege->is_root, "only root may read /dev/cpu/*/msr");
	else if (error == -EPERM && !privilege->sys_rawio)
		reason_deny(why, privilege->is_root, "/dev/cpu/*/msr needs CAP_SYS_RAWIO");
	else if (error == -EIO)
		reason_give(why, OBSTACLE_FAULT, "", "the processor refuses to read MSR 0x%X",
			    address);
	else
		reason_give(why, OBSTACLE_FAULT, "", "cannot read /dev/cpu/*/msr: %s",
			    strerror(-error));
}
