/* Perf's records, written here as perf_event_open(2) lays them out, through rings to events. */
#include "base/alloc.h"
#include "check.h"
#include "usage/trace/trace.h"

#include <string.h>

enum { PAGE_BYTES = 4096, DATA_BYTES = 4096, N_CPUS = 5 };

#define IDS(pid, tid) ((uint64_t)(uint32_t)(pid) | (uint64_t)(uint32_t)(tid) << 32)

static void open_rings(struct rings *rings, const struct record_layout *layout)
{
	rings_init(rings, N_CPUS, layout);
	for (int cpu = 1; cpu < N_CPUS; cpu++) {
		rings->items[cpu].page = alloc_zeroed(1, PAGE_BYTES + DATA_BYTES);
		rings->items[cpu].page->data_offset = PAGE_BYTES;
		rings->items[cpu].page->data_size = DATA_BYTES;
	}
}

static void close_rings(struct rings *rings)
{
	for (int cpu = 0; cpu < N_CPUS; cpu++) {
		free(rings->items[cpu].page);
		rings->items[cpu].page = NULL;
	}
	rings_free(rings);
}

/* As the kernel does it. Returns false if the record is lost. */
static bool put(struct rings *rings, int cpu, uint32_t type, uint16_t misc, const uint64_t *words,
		size_t bytes)
{
	struct perf_event_mmap_page *page = rings->items[cpu].page;
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + bytes) };

	if (page->data_head - page->data_tail + header.size >= DATA_BYTES)
		return false;
	char record[128] = { 0 };

	memcpy(record, &header, sizeof(header));
	memcpy(record + sizeof(header), words, bytes);
	for (size_t i = 0; i < header.size; i++)
		((char *)page)[PAGE_BYTES + page->data_head++ % DATA_BYTES] = record[i];
	return true;
}

#define PUT(rings, cpu, type, misc, ...)                         \
	put(rings, cpu, type, misc, (uint64_t[]){ __VA_ARGS__ }, \
	    sizeof((uint64_t[]){ __VA_ARGS__ }))

static struct trace_event next(struct rings *rings, enum trace_type type)
{
	struct trace_event event;

	assert_true(rings_next(rings, &event));
	assert_int_equal(event.type, type);
	return event;
}

static uint64_t word_of(const char bytes[8])
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

TEST(a_switch_and_the_news_of_processes_are_decoded)
{
	struct record_layout layout = { .has_cgroup = true };
	struct rings rings;

	open_rings(&rings, &layout);
	PUT(&rings, 1, PERF_RECORD_SAMPLE, 0, 4242);
	PUT(&rings, 1, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT, IDS(20, 21),
	    IDS(7, 8), 11);
	PUT(&rings, 1, PERF_RECORD_SWITCH_CPU_WIDE, 0, IDS(7, 8), IDS(20, 21), 12);
	PUT(&rings, 1, PERF_RECORD_FORK, 0, IDS(30, 20), IDS(30, 21), 13, IDS(20, 21), 13);
	PUT(&rings, 1, PERF_RECORD_FORK, 0, IDS(20, 20), IDS(31, 21), 14, IDS(20, 21), 14);
	PUT(&rings, 1, PERF_RECORD_COMM, 0, IDS(30, 30), word_of("cc1\0\0\0\0"), IDS(30, 30), 15);
	PUT(&rings, 1, PERF_RECORD_COMM, 0, IDS(20, 31), word_of("pool-1\0"), IDS(20, 31), 16);
	PUT(&rings, 1, PERF_RECORD_CGROUP, 0, 77, word_of("/a/b\0\0\0"), IDS(1, 1), 17);
	PUT(&rings, 1, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, IDS(30, 30),
	    word_of("as\0\0\0\0\0"), IDS(30, 30), 18);
	PUT(&rings, 1, PERF_RECORD_SAMPLE, 0, IDS(30, 30), 19, 77);
	rings_begin(&rings, 100);
	struct trace_event event = next(&rings, TRACE_SWITCH);

	assert_true(event.cpu == 1 && event.time_ns == 11 && event.cgroup_id == 4242);
	assert_true(event.pid == 7 && event.other_pid == 20 && event.other_tid == 21);
	event = next(&rings, TRACE_FORK);
	assert_true(event.pid == 30 && event.other_pid == 20);
	next(&rings, TRACE_NONE);
	event = next(&rings, TRACE_RENAME);
	assert_true(event.pid == 30 && event.length == 3 && memcmp(event.bytes, "cc1", 3) == 0);
	next(&rings, TRACE_NONE);
	event = next(&rings, TRACE_CGROUP);
	assert_int_equal(event.cgroup_id, 77);
	assert_string_equal(event.bytes, "/a/b");
	assert_string_equal(next(&rings, TRACE_EXEC).bytes, "as");
	event = next(&rings, TRACE_TICK);
	assert_true(event.pid == 30 && event.time_ns == 19 && event.cgroup_id == 77);
	assert_false(rings_next(&rings, &event));
	close_rings(&rings);
}

static const char irq_format[] =
	"name: irq_handler_entry\nID: 157\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:int irq;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc char[] name;\toffset:12;\tsize:4;\tsigned:0;\n";

TEST(a_tracepoints_field_is_found_where_its_format_says)
{
	struct tracepoint tracepoint = { TRACE_IRQ };
	struct record_layout layout = { .tracepoints = &tracepoint, .n_tracepoints = 1 };
	struct rings rings;

	assert_false(tracepoint_parse(&tracepoint, irq_format, "pid"));
	assert_true(tracepoint_parse(&tracepoint, irq_format, "name"));
	open_rings(&rings, &layout);
	PUT(&rings, 2, PERF_RECORD_SAMPLE, 0, IDS(0, 0), 1, IDS(28, 157 | 0x08 << 16), IDS(0, 25),
	    IDS(5 << 16 | 16, word_of("eth0\0\0\0")), 0);
	PUT(&rings, 2, PERF_RECORD_SAMPLE, 0, IDS(0, 0), 2, IDS(4, 0));
	rings_begin(&rings, 100);
	struct trace_event event = next(&rings, TRACE_IRQ);

	assert_string_equal(event.bytes, "eth0");
	assert_true(event.is_in_interrupt);
	next(&rings, TRACE_TICK);
	close_rings(&rings);
}

TEST(records_come_in_the_order_of_time_and_none_is_dropped_where_a_ring_wraps)
{
	struct record_layout layout = { 0 };
	struct rings rings;
	struct trace_event event;
	uint64_t seed = 3, written = 0, read = 0;

	open_rings(&rings, &layout);
	for (int pass = 0; pass < 500; pass++) {
		for (uint64_t n = random_below(&seed, 60); n; n--) {
			int cpu = 1 + (int)random_below(&seed, N_CPUS - 1);

			written++;
			assert_true(PUT(&rings, cpu, PERF_RECORD_SAMPLE, 0, IDS(cpu, 0), written));
		}
		uint64_t until = written - random_below(&seed, 1 + (written - read) / 2);

		for (rings_begin(&rings, (int64_t)until); rings_next(&rings, &event);) {
			assert_int_equal(event.time_ns, ++read);
			assert_int_equal(event.pid, event.cpu);
		}
		assert_int_equal(read, until);
	}
	close_rings(&rings);
}

TEST(a_full_ring_is_a_loss_at_once_and_only_once)
{
	struct record_layout layout = { 0 };
	struct rings rings;
	struct trace_event event;
	uint64_t count = 0;

	open_rings(&rings, &layout);
	while (PUT(&rings, 1, PERF_RECORD_SAMPLE, 0, IDS(5, 5), count))
		count++;
	for (rings_begin(&rings, 1000); count; count--)
		next(&rings, TRACE_TICK);
	next(&rings, TRACE_LOST);
	assert_false(rings_next(&rings, &event));
	PUT(&rings, 1, PERF_RECORD_LOST, 0, 1, 40, IDS(5, 5), 1001);
	PUT(&rings, 1, PERF_RECORD_SAMPLE, 0, IDS(5, 5), 1002);
	PUT(&rings, 1, PERF_RECORD_LOST, 0, 1, 40, UINT64_MAX / 2); /* it may have no time */
	rings_begin(&rings, 2000);
	next(&rings, TRACE_TICK);
	next(&rings, TRACE_LOST);
	close_rings(&rings);
}

TEST(no_record_leads_outside_itself)
{
	struct tracepoint tracepoints[] = { { TRACE_IRQ, 1, 12, 4, true },
					    { TRACE_TIMER, 2, 24, 8 } };
	uint64_t seed = 11;
	int n_with_bytes = 0;

	for (int round = 0; round < 100000; round++) {
		struct record_layout layout = { .has_cgroup = random_below(&seed, 2),
						.tracepoints = tracepoints,
						.n_tracepoints = random_below(&seed, 3) };
		size_t n_words = 1 + random_below(&seed, 9);
		uint64_t *words = ALLOC(uint64_t, n_words);
		struct trace_event event;

		for (size_t i = 1; i < n_words; i++)
			words[i] = IDS(random_below(&seed, 40), random_below(&seed, 3));
		*(struct perf_event_header *)words =
			(struct perf_event_header){ (uint32_t)random_below(&seed, 21), 0,
						    (uint16_t)(8 * n_words) };
		event_decode(&event, (struct perf_event_header *)words, &layout);
		if (event.type != TRACE_NONE && event.bytes) {
			assert_true(event.bytes + event.length <= (char *)(words + n_words));
			n_with_bytes++;
		}
		free(words);
	}
	assert_true(n_with_bytes > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_switch_and_the_news_of_processes_are_decoded),
		cmocka_unit_test(a_tracepoints_field_is_found_where_its_format_says),
		cmocka_unit_test(
			records_come_in_the_order_of_time_and_none_is_dropped_where_a_ring_wraps),
		cmocka_unit_test(a_full_ring_is_a_loss_at_once_and_only_once),
		cmocka_unit_test(no_record_leads_outside_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
