#include "source/device/find.h"

#include <stdio.h>

/* The container runtime leaves only a container's own cards in this folder. */
#define NVIDIA_PROC_DIR "/proc/driver/nvidia/gpus"

static bool is_pci_address(const char *name)
{
	return strchr(name, ':') && strlen(name) < sizeof(((struct sensor *)NULL)->bus);
}

/* Cards without an energy counter give the power of the instant, about 50 times a second. */
static void find_nvidia(struct sensors *sensors, const struct root *root)
{
	struct names cards;

	if (root_list(root, &cards, "", NVIDIA_PROC_DIR) < 0)
		root_list(root, &cards, "", NVIDIA_DIR);
	for (size_t i = 0; i < cards.count; i++) {
		struct sensor card = { .driver = &nvml_driver,
				       .role = ROLE_DISCRETE_GPU,
				       .name = "NVIDIA GPU",
				       .step_ns = 100 * NS_PER_MS,
				       .power_period_ns = 20 * NS_PER_MS };

		if (!is_pci_address(cards.items[i]))
			continue;
		snprintf(card.bus, sizeof(card.bus), "%s", cards.items[i]);
		snprintf(card.pci_folder, sizeof(card.pci_folder), NVIDIA_DIR "/%s", card.bus);
		PUSH(sensors->items, sensors->count, card);
	}
	names_free(&cards);
}

/* Only an APU has a north bridge's voltage, and every discrete card has a power limit. */
static bool is_apu(const struct root *root, const struct hwmon *hwmon)
{
	return root_exists(root, "%s/in1_input", hwmon->folder) ||
	       !root_exists(root, "%s/power1_cap", hwmon->folder);
}

static bool describe_card(struct sensor *card, const struct root *root, const struct hwmon *hwmon)
{
	*card = (struct sensor){ .role = ROLE_DISCRETE_GPU, .power_period_ns = 50 * NS_PER_MS };
	if (strcmp(hwmon->name, "amdgpu") == 0) {
		card->driver = &amdgpu_driver;
		card->step_ns = 100 * NS_PER_MS;
		card->role = is_apu(root, hwmon) ? ROLE_INSIDE : ROLE_DISCRETE_GPU;
		snprintf(card->name, sizeof(card->name), "%s",
			 card->role == ROLE_INSIDE ? "AMD APU with its CPU" : "AMD GPU");
	} else if (strcmp(hwmon->name, "i915") == 0 || strcmp(hwmon->name, "xe") == 0) {
		card->driver = &intel_gpu_driver;
		card->step_ns = 10 * NS_PER_MS;
		snprintf(card->name, sizeof(card->name), "Intel GPU");
	}
	snprintf(card->bus, sizeof(card->bus), "%s", hwmon->parent);
	snprintf(card->path, sizeof(card->path), "%s", hwmon->folder);
	snprintf(card->pci_folder, sizeof(card->pci_folder), "%s/device", hwmon->folder);
	return card->driver;
}

static int compare_cards(const void *a, const void *b)
{
	const struct sensor *one = a, *other = b;

	return one->role != other->role ? (int)one->role - (int)other->role
					: strcmp(one->bus, other->bus);
}

void find_gpus(struct sensors *sensors, const struct root *root, const struct hwmons *hwmons)
{
	size_t first = sensors->count;
	struct sensor card;

	find_nvidia(sensors, root);
	for (size_t i = 0; i < hwmons->count; i++)
		if (describe_card(&card, root, &hwmons->items[i]))
			PUSH(sensors->items, sensors->count, card);
	if (sensors->count > first)
		qsort(&sensors->items[first], sensors->count - first, sizeof(card), compare_cards);
}
