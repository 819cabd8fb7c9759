/* Intel's graphics and media engines, through the files of the xe and i915 drivers. */
#include "base/parse.h"
#include "source/files.h"
#include "source/runtime_pm.h"

#include <stdio.h>

#define DRM_DIR "/sys/class/drm"
#define ASLEEP "the graphics device is asleep, and reading it would wake it"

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

struct graphics {
	char card[32];
	const struct layout *layout;
	int status_fd;
	bool is_watching, has_files;
};

/* The first card with such files serves. Entries like "card0-eDP-1" are connectors. */
static void choose_card(struct graphics *graphics, const struct root *root)
{
	FOR_EACH_IN_FOLDER(card_name, root, "card", DRM_DIR) {
		snprintf(graphics->card, sizeof(graphics->card), "%s", card_name);
		if (!strchr(graphics->card, '-'))
			graphics->layout = layout_of(root, graphics->card);
		if (graphics->layout)
			return;
	}
}

static int open_status(const struct source *source)
{
	return root_open(source->context->root, DRM_DIR "/%s/device/" RUNTIME_STATUS,
			 ((const struct graphics *)source->state)->card);
}

/* Reading any of the files would wake a card that sleeps. */
static void add_file(struct search *search, const struct root *root, enum engine engine,
		     enum figure figure)
{
	struct graphics *graphics = search->source->state;

	search->scope = SCOPE_SYSTEM;
	search->scale = figure == IDLE_MS ? 1e-3 : 1e6;
	if (!graphics->layout)
		choose_card(graphics, root);
	if (!graphics->layout)
		return;
	const struct layout *layout = graphics->layout;
	int fd = open_status(search->source);

	search->range = figure == IDLE_MS ? layout->idle_range : 0;
	if (runtime_pm_is_asleep(fd)) {
		search->availability = FAILING;
		reason_give(search->why, OBSTACLE_FAULT, "", ASLEEP);
	} else {
		char first[32];

		/* The xe driver says what its first GT is: "gt0-rc" renders, "gt0-mc" is for media.
		 */
		root_read_line(root, first, sizeof(first),
			       DRM_DIR "/%s/device/tile0/gt0/gtidle/name", graphics->card);
		const char *folder =
			layout->folders[engine ^ (parse_prefix(first, "gt0-mc") != NULL)];

		if (folder)
			search_add(search, 0, DRM_DIR "/%s/%s%s", graphics->card, folder,
				   layout->files[figure]);
	}
	file_close(&fd);
}

static void find(struct source *source, struct search *search)
{
	for (enum engine engine = 0; engine < N_ENGINES; engine++)
		for (enum figure figure = 0; figure < N_FIGURES; figure++)
			if (counter_is(search->counter, counters[engine][figure]))
				add_file(search, source->context->root, engine, figure);
}

static void attach(struct source *source, struct raw *latest)
{
	struct graphics *graphics = source->state;

	if (!graphics->is_watching)
		graphics->status_fd = open_status(source);
	graphics->is_watching = true;
	graphics->has_files = !runtime_pm_is_asleep(graphics->status_fd);
	files_attach(source, latest);
}

static bool read_if_awake(struct source *source, struct raw *snapshot)
{
	struct graphics *graphics = source->state;

	if (runtime_pm_is_asleep(graphics->status_fd)) {
		if (graphics->has_files)
			notices_once(source->context->notices,
				     ASLEEP "; its figures are missing meanwhile");
		for (size_t i = 0; i < source->n_counters; i++)
			snapshot[source->counters[i]->slot].error = ERROR_EXPLAINED;
		return true;
	}
	if (!graphics->has_files)
		attach(source, snapshot);
	return files_read(source, snapshot);
}

static void stop_watching(struct source *source)
{
	struct graphics *graphics = source->state;

	if (graphics->is_watching)
		file_close(&graphics->status_fd);
}

const struct source_ops graphics_source = {
	.name = "drm",
	.state_size = sizeof(struct graphics),
	.find = find,
	.probe = files_probe,
	.attach = attach,
	.read = read_if_awake,
	.close = stop_watching,
};
