/* Intel's graphics and media engines, through the files of the xe and i915 drivers. */
#include "base/parse.h"
#include "source/files.h"

#define DRM_DIR "/sys/class/drm"

enum figure { IDLE_MS, REQUESTED_MHZ, ACTUAL_MHZ, N_FIGURES };
enum engine { GRAPHICS, MEDIA, N_ENGINES };

static const char *const counters[N_ENGINES][N_FIGURES] = {
	[GRAPHICS] = { "gpu_idle", "gpu_frequency", "gpu_actual_frequency" },
	[MEDIA] = { "media_idle", "media_frequency", "media_actual_frequency" },
};

/* Newest first: i915 keeps its old files beside the new. */
static const struct layout {
	const char *folders[N_ENGINES]; /* under the card's */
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

static const struct layout *layout_of(const struct root *root, const char *card)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		for (enum figure figure = 0; figure < N_FIGURES; figure++)
			if (root_exists(root, DRM_DIR "/%s/%s%s", card, layouts[i].folders[0],
					layouts[i].files[figure]))
				return &layouts[i];
	return NULL;
}

/* The xe driver says which engine its first GT is: "gt0-rc" renders, "gt0-mc" is for media. */
static bool media_comes_first(const struct root *root, const char *card)
{
	char name[32];

	root_read_line(root, name, sizeof(name), DRM_DIR "/%s/device/tile0/gt0/gtidle/name", card);
	return parse_prefix(name, "gt0-mc");
}

/* The first card with such files serves. Entries like "card0-eDP-1" are connectors. */
static void add_file(struct search *search, const struct root *root, enum engine engine,
		     enum figure figure)
{
	const struct layout *layout = NULL;
	struct names cards;

	search->scope = SCOPE_SYSTEM;
	search->scale = figure == IDLE_MS ? 1e-3 : 1e6;
	root_list(root, &cards, "card", DRM_DIR);
	for (size_t i = 0; i < cards.count && !layout; i++) {
		const char *card = cards.items[i];

		layout = strchr(card, '-') ? NULL : layout_of(root, card);
		if (!layout)
			continue;
		const char *folder = layout->folders[engine ^ media_comes_first(root, card)];

		search->range = figure == IDLE_MS ? layout->idle_range : 0;
		if (folder)
			search_add(search, 0, DRM_DIR "/%s/%s%s", card, folder,
				   layout->files[figure]);
	}
	names_free(&cards);
}

static void find(struct source *source, struct search *search)
{
	for (enum engine engine = 0; engine < N_ENGINES; engine++)
		for (enum figure figure = 0; figure < N_FIGURES; figure++)
			if (counter_is(search->counter, counters[engine][figure]))
				add_file(search, source->context->root, engine, figure);
}

const struct source_ops graphics_source = { .name = "drm", FILE_SOURCE(find) };
