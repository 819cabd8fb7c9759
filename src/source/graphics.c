/* Intel's graphics and media engines, through the files of the xe and i915 drivers. */
#include "source/files.h"
#include "source/runtime_pm.h"

#include <stdio.h>

#define DRM_DIR "/sys/class/drm"
#define ASLEEP "the graphics device is asleep, and reading it would wake it"

enum figure { IDLE_MS, REQUESTED_MHZ, ACTUAL_MHZ, N_FIGURES };

/* The figures of the graphics engine, and then those of the media engine. */
static const char *const counters[] = { "gpu_idle",   "gpu_frequency",   "gpu_actual_frequency",
					"media_idle", "media_frequency", "media_actual_frequency" };

/* Newest first: i915 keeps its old files beside the new. */
static const struct layout {
	const char *folders[2]; /* of the two GTs, under the card's */
	const char *files[N_FIGURES];
	uint64_t idle_range;
} layouts[] = {
	{ { "device/tile0/gt0/", "device/tile0/gt1/" },
	  { "gtidle/idle_residency_ms", "freq0/cur_freq", "freq0/act_freq" } },
	{ { "gt/gt0/", "gt/gt1/" },
	  { "rc6_residency_ms", "rps_cur_freq_mhz", "rps_act_freq_mhz" },
	  UINT64_C(1) << 32 },
	{ { "" },
	  { "power/rc6_residency_ms", "gt_cur_freq_mhz", "gt_act_freq_mhz" },
	  UINT64_C(1) << 32 },
};

struct graphics {
	char card[64]; /* its folder */
	const struct layout *layout;
};

/* The first card with such files serves. Entries like "card0-eDP-1" are connectors. */
static void choose_card(struct graphics *graphics, const struct root *root)
{
	FOR_EACH_IN_FOLDER(card, root, "card", DRM_DIR) {
		for (EACH(layout, layouts, ARRAY_SIZE(layouts))) {
			if (graphics->layout || strchr(card, '-') ||
			    !FIND_ROW(layout->files, root_exists(root, DRM_DIR "/%s/%s%s", card,
								 layout->folders[0], *it)))
				continue;
			snprintf(graphics->card, sizeof(graphics->card), DRM_DIR "/%s", card);
			graphics->layout = layout;
		}
	}
}

/* Reading any of the files would wake a card that sleeps. */
static void find(struct source *source, struct search *search)
{
	const char *const *name = FIND_ROW(counters, counter_is(search->counter, *it));
	struct graphics *graphics = source->state;
	char first[32];

	if (name && !graphics->layout)
		choose_card(graphics, source->context->root);
	if (!name || !graphics->layout)
		return;
	enum figure figure = (name - counters) % N_FIGURES;

	search->scope = SCOPE_SYSTEM;
	search->scale = figure == IDLE_MS ? 1e-3 : 1e6;
	search->range = figure == IDLE_MS ? graphics->layout->idle_range : 0;
	if (runtime_pm_is_asleep(source->context->root, graphics->card, "device")) {
		search->availability = FAILING;
		reason_give(search->why, OBSTACLE_FAULT, "", ASLEEP);
		return;
	}
	/* The xe driver says what its first GT is: "gt0-rc" renders, "gt0-mc" is for media. */
	root_read_line(source->context->root, first, sizeof(first),
		       "%s/device/tile0/gt0/gtidle/name", graphics->card);
	const char *folder =
		graphics->layout
			->folders[(name >= counters + N_FIGURES) != name_fits(first, "gt0-mc*")];

	if (folder)
		search_add(search, 0, "%s/%s%s", graphics->card, folder,
			   graphics->layout->files[figure]);
}

static bool read_if_awake(struct source *source, struct raw *snapshot)
{
	struct graphics *graphics = source->state;

	if (runtime_pm_is_asleep(source->context->root, graphics->card, "device")) {
		if (source->n_open_files)
			notices_once(source->context->notices,
				     ASLEEP "; its figures are missing meanwhile");
		for (size_t i = 0; i < source->n_counters; i++)
			snapshot[source->counters[i]->slot].error = ERROR_EXPLAINED;
		return true;
	}
	if (!source->n_open_files)
		files_attach(source, snapshot);
	return files_read(source, snapshot);
}

const struct source_ops graphics_source = {
	.name = "drm",
	.state_size = sizeof(struct graphics),
	.find = find,
	.probe = files_probe,
	.attach = files_attach,
	.read = read_if_awake,
};
