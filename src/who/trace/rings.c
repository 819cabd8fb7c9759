/* A task's fork, name and switches may be in different rings, and only make sense in order. */
#include "who/trace/rings.h"

#include "base/alloc.h"

#include <string.h>

/* With less room than this, a record may not have fitted. */
enum { FULL_MARGIN_BYTES = 512, MAX_RECORD_BYTES = UINT16_MAX + 1 };

void rings_init(struct rings *rings, int count, const struct record_layout *layout)
{
	*rings = (struct rings){ .items = ALLOC(struct ring, count),
				 .count = count,
				 .layout = layout,
				 .heap = ALLOC(int, count),
				 .record = alloc_resize(NULL, MAX_RECORD_BYTES) };
}

void rings_free(struct rings *rings)
{
	free(rings->items);
	free(rings->heap);
	free(rings->record);
}

/* Records are whole words long, so a word never crosses the ring's end. */
static const void *ring_at(const struct ring *ring, uint64_t position)
{
	return (const char *)ring->page + ring->page->data_offset +
	       (position & (ring->page->data_size - 1));
}

/* Each switch is told twice, and the second telling is passed over here, ahead of the heap. */
static bool find_next(struct ring *ring, int64_t until_ns)
{
	while (ring->tail < ring->head) {
		const struct perf_event_header *header = ring_at(ring, ring->tail);
		size_t time_at = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8;
		bool is_repeat = header->type == PERF_RECORD_SWITCH_CPU_WIDE
					 ? !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)
					 : header->type == PERF_RECORD_LOST && ring->has_told_loss;

		ring->has_told_loss = false;
		if (!is_repeat) {
			ring->next_ns = *(const int64_t *)ring_at(ring, ring->tail + time_at);
			return ring->next_ns <= until_ns;
		}
		ring->tail += header->size;
	}
	return ring->was_full;
}

static void sift_down(struct rings *rings, int at)
{
	int *heap = rings->heap, moved = heap[at];

	for (int child; (child = 2 * at + 1) < rings->n_heap; at = child) {
		child += child + 1 < rings->n_heap &&
			 rings->items[heap[child + 1]].next_ns < rings->items[heap[child]].next_ns;
		if (rings->items[moved].next_ns <= rings->items[heap[child]].next_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

void rings_begin(struct rings *rings, int64_t until_ns)
{
	rings->until_ns = until_ns;
	rings->n_heap = 0;
	for (int cpu = 0; cpu < rings->count; cpu++) {
		struct ring *ring = &rings->items[cpu];

		if (!ring->page)
			continue;
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		ring->was_full = ring->head - ring->page->data_tail + FULL_MARGIN_BYTES >
				 ring->page->data_size;
		if (find_next(ring, until_ns))
			rings->heap[rings->n_heap++] = cpu;
	}
	for (int at = rings->n_heap / 2 - 1; at >= 0; at--)
		sift_down(rings, at);
}

static void take_record(struct rings *rings, struct ring *ring, struct trace_event *event)
{
	size_t size = ((const struct perf_event_header *)ring_at(ring, ring->tail))->size;
	size_t to_end = ring->page->data_size - (ring->tail & (ring->page->data_size - 1));

	memcpy(rings->record, ring_at(ring, ring->tail), size < to_end ? size : to_end);
	if (size > to_end)
		memcpy((char *)rings->record + to_end, ring_at(ring, 0), size - to_end);
	ring->tail += size;
	event_decode(event, (const struct perf_event_header *)rings->record, rings->layout);
}

/* The kernel tells of a loss only with its next record, which may come intervals later. */
bool rings_next(struct rings *rings, struct trace_event *event)
{
	if (!rings->n_heap)
		return false;
	int cpu = rings->heap[0];
	struct ring *ring = &rings->items[cpu];

	if (ring->tail < ring->head) {
		take_record(rings, ring, event);
	} else {
		*event = (struct trace_event){ .type = TRACE_LOST, .time_ns = ring->next_ns };
		ring->was_full = false;
		ring->has_told_loss = true;
	}
	event->cpu = cpu;
	if (!find_next(ring, rings->until_ns))
		rings->heap[0] = rings->heap[--rings->n_heap];
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	sift_down(rings, 0);
	return true;
}
