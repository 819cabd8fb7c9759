#include "machine/identity.h"

#include "base/parse.h"

#ifdef HAVE_LIBCPUID
#include <libcpuid.h>
#endif

enum { IN_EAX, IN_EBX, IN_ECX, IN_EDX };

#define EXTENDED 0x80000000U

/* Intel SDM volume 2, CPUID; AMD APM volume 3, appendix E. */
static const struct {
	enum feature feature;
	const char *cpuinfo_flag;
	uint32_t leaf;
	int cpuid_register, bit;
} features[] = {
	{ FEATURE_GUEST, "hypervisor", 1, IN_ECX, 31 },
	{ FEATURE_APERF, "aperfmperf", 6, IN_ECX, 0 },
	{ FEATURE_CORE_SENSOR, "dtherm", 6, IN_EAX, 0 },
	{ FEATURE_TURBO, "ida", 6, IN_EAX, 1 },
	{ FEATURE_PACKAGE_SENSOR, "pts", 6, IN_EAX, 6 },
	{ FEATURE_HWP, "hwp", 6, IN_EAX, 7 },
	{ FEATURE_SGX, "sgx", 7, IN_EBX, 2 },
	{ FEATURE_AMD_RAPL, "rapl", EXTENDED | 7, IN_EDX, 14 },
};

static int rated_khz(const char *brand)
{
	char *unit = NULL;
	double ghz = strchr(brand, '@') ? c_strtod(strchr(brand, '@') + 1, &unit) : 0;

	return ghz > 0 && ghz < 100 && name_fits(unit, "*( )GHz*") ? (int)(ghz * 1e6 + 0.5) : 0;
}

void identity_set_name(struct identity *identity, const char *brand)
{
	static const char *const noise[] = { "(R)", "(TM)", "(tm)", " CPU", " Processor", "  " };
	char name[sizeof(identity->name)];

	identity->rated_khz = rated_khz(brand);
	parse_one_line(name, sizeof(name), brand, strcspn(brand, "@"));
	for (EACH(word, noise, ARRAY_SIZE(noise))) {
		size_t length = strcmp(*word, "  ") ? strlen(*word) : 1;

		for (char *at; (at = strstr(name, *word));)
			memmove(at, at + length, strlen(at) - length + 1);
	}
	COPY_LINE(identity->name, parse_trim(name));
}

static void identity_set_vendor(struct identity *identity, const char *vendor)
{
	COPY_LINE(identity->vendor, vendor);
	if (strcmp(vendor, "GenuineIntel") == 0)
		identity->maker = MAKER_INTEL;
	else if (strcmp(vendor, "AuthenticAMD") == 0 || strcmp(vendor, "HygonGenuine") == 0)
		identity->maker = MAKER_AMD;
}

bool cpuinfo_next(char **rest, char **field, char **value)
{
	if (!*rest)
		return false;
	char *line = strsep(rest, "\n");

	*field = parse_trim(strsep(&line, ":"));
	*value = line ? parse_trim(line) : *field + strlen(*field);
	return true;
}

void identity_parse_cpuinfo(struct identity *identity, char *cpuinfo)
{
	struct names flags FREED_BY(names_free) = { 0 };
	int processors = 0;
	uint64_t number;

	for (char *field, *value; processors < 2 && cpuinfo_next(&cpuinfo, &field, &value);) {
		if (!parse_u64(value, &number) || number > UINT16_MAX)
			number = 0;
		processors += strcmp(field, "processor") == 0;
		if (strcmp(field, "vendor_id") == 0)
			identity_set_vendor(identity, value);
		else if (strcmp(field, "model name") == 0 || strcmp(field, "cpu") == 0)
			identity_set_name(identity, value);
		else if (strcmp(field, "cpu family") == 0)
			identity->family = (int)number;
		else if (strcmp(field, "model") == 0)
			identity->model = (int)number;
		else if (strcmp(field, "stepping") == 0)
			identity->stepping = (int)number;
		else if (strcmp(field, "flags") == 0)
			names_split(&flags, value, " ");
	}
	for (EACH(row, features, ARRAY_SIZE(features)))
		identity->features |= names_have(&flags, row->cpuinfo_flag) ? row->feature : 0;
}

#ifdef HAVE_LIBCPUID
/* libcpuid fills in leaves beyond the highest valid one too. */
static uint32_t leaf_register(const struct cpu_raw_data_t *raw, uint32_t leaf, int index)
{
	const uint32_t(*leaves)[4] = leaf & EXTENDED ? raw->ext_cpuid : raw->basic_cpuid;

	return leaf <= leaves[0][IN_EAX] ? leaves[leaf & ~EXTENDED][index] : 0;
}

/*
 * Only this one call is harmless. cpu_identify() prints warnings unless a process-wide hook is
 * changed, and the others pin the thread, spin or load a module.
 */
static bool ask_cpuid(struct identity *identity)
{
	struct cpu_raw_data_t raw;

	if (cpuid_get_raw_data(&raw) < 0)
		return false;
	const uint32_t *first = raw.basic_cpuid[0];
	uint32_t vendor[4] = { first[IN_EBX], first[IN_EDX], first[IN_ECX] }, brand[13] = { 0 };

	for (int i = 0; i < 12; i++)
		brand[i] = leaf_register(&raw, EXTENDED | (2 + i / 4), i % 4);
	identity_set_vendor(identity, (const char *)vendor);
	identity_set_name(identity, (const char *)brand);
	uint32_t signature = leaf_register(&raw, 1, IN_EAX);
	int family = (int)(signature >> 8 & 0xf);

	identity->family = family + (family == 0xf ? (int)(signature >> 20 & 0xff) : 0);
	identity->model =
		(int)((signature >> 4 & 0xf) | (family >= 6 ? signature >> 12 & 0xf0 : 0));
	identity->stepping = (int)(signature & 0xf);
	for (EACH(row, features, ARRAY_SIZE(features)))
		if (leaf_register(&raw, row->leaf, row->cpuid_register) >> row->bit & 1)
			identity->features |= row->feature;
	identity->base_mhz = (int)(leaf_register(&raw, 0x16, IN_EAX) & 0xffff);
	identity->max_mhz = (int)(leaf_register(&raw, 0x16, IN_EBX) & 0xffff);
	if (!identity->rated_khz)
		identity->rated_khz = identity->base_mhz * 1000;
	return true;
}
#endif

void identity_load(struct identity *identity, const struct root *root)
{
	struct text cpuinfo FREED_BY(text_free) = { 0 };

#ifdef HAVE_LIBCPUID
	if (!root->sysroot && ask_cpuid(identity))
		return;
#endif
	if (root_read_all(root, &cpuinfo, "/proc/cpuinfo") == 0)
		identity_parse_cpuinfo(identity, text_string(&cpuinfo));
}
