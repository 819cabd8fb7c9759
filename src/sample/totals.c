#include "sample/totals.h"

#include <zstd.h>

void totals_init(struct totals *totals, const struct catalogue *catalogue, bool keeps_phases)
{
	*totals = (struct totals){ .catalogue = catalogue };
	interval_init(&totals->all, catalogue);
	totals->unpacked = keeps_phases ? ALLOC(struct interval, 1) : NULL;
	if (totals->unpacked) {
		interval_init(totals->unpacked, catalogue);
		interval_init(&totals->current, catalogue);
	}
}

static void copy_head(struct interval *interval, const struct interval *from)
{
	struct interval head = *from;

	head.presence = interval->presence;
	head.readings = interval->readings;
	head.steps = interval->steps;
	head.throttles = interval->throttles;
	*interval = head;
}

/* A thousand phases of a large machine take hundreds of megabytes, but a few may alternate. */
static bool is_compressed(const struct totals *totals, size_t index)
{
	return (index + 1) * interval_block_bytes(totals->catalogue) > 4 << 20;
}

static void load(struct interval *interval, const struct totals *totals, size_t index)
{
	const struct phase *phase = &totals->phases[index];

	interval_clear(interval, totals->catalogue);
	copy_head(interval, &phase->head);
	interval->catalogue = totals->catalogue;
	if (phase->packed && is_compressed(totals, index))
		ZSTD_decompress(interval->readings, interval_block_bytes(totals->catalogue),
				phase->packed, phase->packed_bytes);
	else if (phase->packed)
		memcpy(interval->readings, phase->packed, phase->packed_bytes);
}

static void put_away(struct totals *totals)
{
	struct phase *phase = &totals->phases[totals->current_phase];
	size_t bytes = interval_block_bytes(totals->catalogue), room = ZSTD_compressBound(bytes);
	void *packed = totals->current.readings;

	if (is_compressed(totals, totals->current_phase)) {
		packed = text_room(&totals->packing, room);
		bytes = ZSTD_compress(packed, room, totals->current.readings, bytes, 1);
	}
	if (ZSTD_isError(bytes))
		alloc_on_failure();
	phase->packed = memcpy(alloc_resize(phase->packed, bytes), packed, bytes);
	phase->packed_bytes = bytes;
}

static void add_to_phase(struct totals *totals, const struct interval *interval)
{
	size_t pool = MAX_PHASES + (totals->n_phases && !totals->phases[0].head.phase[0]);
	size_t index = totals->current_phase;

	if (totals->n_phases && strcmp(totals->phases[index].head.phase, interval->phase) != 0)
		for (index = 0; index < totals->n_phases && index < pool; index++)
			if (strcmp(totals->phases[index].head.phase, interval->phase) == 0)
				break;
	if (index == totals->n_phases &&
	    !PUSH(totals->phases, totals->n_phases, (struct phase){ 0 }))
		return;
	if (index != totals->current_phase) {
		put_away(totals);
		load(&totals->current, totals, index);
		totals->current_phase = index;
	}
	interval_merge(&totals->current, interval, totals->catalogue);
	if (index == pool)
		memcpy(totals->current.phase, POOLED_PHASES, sizeof(POOLED_PHASES));
	copy_head(&totals->phases[index].head, &totals->current);
}

void totals_add(struct totals *totals, const struct interval *interval)
{
	if (!totals->n_intervals++)
		totals->start_epoch_ns = interval->end_epoch_ns - interval->length_ns;
	interval_merge(&totals->all, interval, totals->catalogue);
	totals->n_incomplete += !interval_is_complete(interval, totals->catalogue);
	if (totals->unpacked)
		add_to_phase(totals, interval);
}

const struct interval *totals_phase(const struct totals *totals, size_t index)
{
	if (index == totals->current_phase)
		return &totals->current;
	load(totals->unpacked, totals, index);
	return totals->unpacked;
}

void totals_free(struct totals *totals)
{
	for (size_t i = 0; i < totals->n_phases; i++)
		free(totals->phases[i].packed);
	free(totals->phases);
	if (totals->unpacked)
		interval_free(totals->unpacked);
	free(totals->unpacked);
	interval_free(&totals->current);
	interval_free(&totals->all);
	text_free(&totals->packing);
}
