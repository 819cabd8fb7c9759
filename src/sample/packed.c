/*
 * A reading is a byte of flags, and then what differs from the reading before it, as numbers of
 * seven bits to the byte. A row of equal readings is the first and their count.
 */
#include "sample/packed.h"

enum {
	STATE_BITS = 3,
	NEW_TIME = 1 << 2,
	NEW_INTEGER = 1 << 3,
	NEW_BITS = 1 << 4,
	REPEATS = 1 << 5
};

_Static_assert((int)READING_LOST <= STATE_BITS, "a reading's state fits its bits");

static void add_number(struct text *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		text_add_char(out, (char)(number | 0x80));
	text_add_char(out, (char)number);
}

static uint64_t take_number(const uint8_t **at)
{
	uint64_t number = 0;

	for (int shift = 0;; shift += 7) {
		number |= (uint64_t)(**at & 0x7f) << shift;
		if (*(*at)++ < 0x80)
			return number;
	}
}

static int count_equal(const struct reading *readings, int most)
{
	int count = 1;

	while (count < most && readings[count].bits == readings->bits &&
	       readings[count].elapsed_ns == readings->elapsed_ns &&
	       readings[count].state == readings->state)
		count++;
	return count;
}

static void add_reading(struct text *out, const struct reading *reading, int count,
			const struct reading *last)
{
	bool is_integer = reading->value >= 1 && reading->value < 0x1p53 &&
			  reading->value == floor(reading->value);
	unsigned flags = reading->state | (reading->elapsed_ns != last->elapsed_ns ? NEW_TIME : 0);

	if (reading->bits != last->bits)
		flags |= is_integer ? NEW_INTEGER : NEW_BITS;
	add_number(out, flags | (count > 1 ? REPEATS : 0));
	if (flags & NEW_TIME)
		add_number(out, reading->elapsed_ns ^ last->elapsed_ns);
	if (flags & (NEW_INTEGER | NEW_BITS))
		add_number(out, is_integer ? (uint64_t)reading->value : reading->bits);
	if (count > 1)
		add_number(out, count);
}

/* Returns how often it stands. */
static uint64_t take_reading(struct reading *reading, const uint8_t **at)
{
	uint64_t flags = take_number(at);

	reading->state = flags & STATE_BITS;
	if (flags & NEW_TIME)
		reading->elapsed_ns ^= (int64_t)take_number(at);
	if (flags & NEW_INTEGER)
		reading->value = (double)take_number(at);
	if (flags & NEW_BITS)
		reading->bits = take_number(at);
	return flags & REPEATS ? take_number(at) : 1;
}

void interval_pack(struct text *out, const struct interval *interval,
		   const struct catalogue *catalogue)
{
	const int *count = catalogue->topology->count;
	const struct reading *last = &(struct reading){ 0 };

	add_number(out, count[SCOPE_CPU]);
	text_add_bytes(out, (const char *)interval->presence, count[SCOPE_CPU]);
	add_number(out, count[SCOPE_DIE]);
	text_add_bytes(out, (const char *)interval->throttles, count[SCOPE_DIE]);
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];
		const struct reading *reading = &interval->readings[counter->slot];

		add_number(out, count[counter->scope]);
		for (int left = count[counter->scope], n_equal; left; left -= n_equal) {
			n_equal = count_equal(reading, left);
			add_reading(out, reading, n_equal, last);
			last = reading;
			reading += n_equal;
		}
	}
}

void interval_unpack(struct interval *interval, const uint8_t *bytes,
		     const struct catalogue *catalogue)
{
	size_t n_cpus = take_number(&bytes);
	struct reading reading = { 0 };

	memcpy(interval->presence, bytes, n_cpus);
	bytes += n_cpus;
	size_t n_dies = take_number(&bytes);

	memcpy(interval->throttles, bytes, n_dies);
	bytes += n_dies;
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		struct reading *into = &interval->readings[catalogue->wanted[i]->slot];

		for (const struct reading *end = into + take_number(&bytes); into < end;)
			for (uint64_t left = take_reading(&reading, &bytes); left; left--)
				*into++ = reading;
	}
}
