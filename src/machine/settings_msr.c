#include "machine/settings_msr.h"

#include "machine/model.h"
#include "machine/msr.h"

#include <errno.h>

/* Intel SDM volume 4, chapter 2. */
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

/* A bit for each register that is worth trying. */
static unsigned choose_msrs(const struct settings_request *request, struct reason *why)
{
	const struct identity *identity = &request->machine->identity;
	unsigned chosen = 0;

	if (identity->maker != MAKER_INTEL) {
		reason_give(why, OBSTACLE_ABSENT, "", "only Intel processors have these registers");
		return 0;
	}
	/* A hypervisor answers with values of its own making. */
	if (machine_has(request->machine, FEATURE_GUEST)) {
		reason_give(why, OBSTACLE_ABSENT, "run pwrstat on the host",
			    "a virtual machine does not see the processor's registers");
		return 0;
	}
	if (request->no_msr) {
		reason_give(why, OBSTACLE_LEFT_OUT, "", "reading MSRs is turned off");
		return 0;
	}
	if (!model_of(identity).traits)
		reason_give(why, OBSTACLE_ABSENT, "",
			    "pwrstat does not know the registers of family %d model 0x%X",
			    identity->family, identity->model);
	for (int msr = 0; msr < N_SETTING_MSRS; msr++)
		chosen |= (unsigned)has_msr(request->machine, msr) << msr;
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

static void load_cores(struct settings *settings, const struct settings_request *request,
		       unsigned chosen)
{
	const struct machine *machine = request->machine;
	int *readers = machine_readers(machine, SCOPE_CORE, NULL);

	if (!readers)
		return;
	settings->cores = ALLOC(struct core_settings, machine->topology.count[SCOPE_CORE]);
	for (int core = 0; settings->cores && core < machine->topology.count[SCOPE_CORE]; core++) {
		struct raw_msrs raw = { 0 };

		read_msrs(&raw, chosen, readers[core], request, &settings->msr_why);
		settings->cores[core].cstates = settings_decode_cstates(&raw, &machine->identity);
		settings->cores[core].modulates_clock =
			settings_field(&raw, CLOCK_MODULATION, 4, 4);
	}
	free(readers);
}

void settings_load_msrs(struct settings *settings, const struct settings_request *request)
{
	const struct machine *machine = request->machine;
	unsigned chosen = choose_msrs(request, &settings->msr_why);
	int *readers = machine_readers(machine, SCOPE_PACKAGE, NULL);

	if (!readers)
		return;
	settings->packages = ALLOC(struct package_settings, machine->topology.count[SCOPE_PACKAGE]);
	if (settings->packages)
		settings->n_packages = machine->topology.count[SCOPE_PACKAGE];
	for (int i = 0; i < settings->n_packages; i++) {
		struct package_settings *package = &settings->packages[i];

		package->cpu_number =
			read_msrs(&package->raw, chosen, readers[i], request, &settings->msr_why);
		settings_decode(package, &machine->identity);
	}
	free(readers);
	if (request->every_core)
		load_cores(settings, request,
			   chosen & (1 << CSTATE_CONFIG | 1 << CLOCK_MODULATION));
}
