/*
 * Sources whose counts are numbers in files. Such a source only says where the files are, in its
 * find(); opening, keeping them open, reading and mending after hotplug are done here.
 */
#pragma once

#include "source/source.h"

struct open_file {
	int fd, slot;
	enum counter_kind kind;
	uint64_t range;
	struct die_guard guard;
	bool (*is_set)(int64_t value);
	bool is_gone;
	const struct prefetch_read *prefetched;

	int (*read)(const struct open_file *file, int64_t *value); /* 0, -errno or NO_VALUE */
	int64_t constant; /* whatever else its source needs to make a value of it */
	int cpu;          /* of a register, like the next; an index */
	uint32_t address;
};

enum { NO_VALUE = 1 };

/* find() does nothing for a counter that is not its own. For one that is, it fills in these... */
struct search {
	const struct counter *counter;
	enum scope scope;
	double scale;           /* starts at 1 */
	uint64_t range;         /* for the files named from now on; see struct raw */
	struct die_guard guard; /* likewise, as is the next */
	int64_t constant;
	bool (*is_set)(int64_t value); /* if given, other values mean "there is none" */
	struct reason *why;            /* in case there turns out to be no file */

	struct source *source;
	const bool *covered; /* by slot; NULL while merely probing */
	enum availability availability;
	bool is_restricted;
};

/*
 * ...and then names each unit's file. Where a unit has several, the highest value counts for a
 * peak, and the lowest otherwise.
 */
void search_add(struct search *search, int unit, const char *path, ...) PRINTF_LIKE(3);

/* Names CPU_DIR/cpuN/`file` for each unit, where N is one of its online CPUs. */
void search_add_under_cpus(struct search *search, const char *file);

enum availability files_probe(struct source *source, struct counter *counter);
void files_attach(struct source *source, struct raw *latest);
bool files_read(struct source *source, struct raw *snapshot);
void files_close(struct source *source);

/* The list_reads() of a source whose driver answers by running on a CPU of the file's unit. */
void files_list_reads(struct source *source);

#define FILE_SOURCE(finder) \
	.find = (finder), .probe = files_probe, .attach = files_attach, .read = files_read
