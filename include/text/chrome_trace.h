/* What must be known of a trace in Chrome's format to add events to it. It builds no tree. */
#pragma once

#include "base/text.h"

struct chrome_trace {
	size_t events_end; /* the offset behind its last event */
	bool is_open;      /* it is a bare list without its closing bracket, as is allowed */
	int64_t base_ns;   /* PyTorch's baseTimeNanoseconds, or 0 */
	int64_t first_ns, last_ns; /* of its events, but for those at 0 */
	int64_t highest_id;        /* of its processes and threads */
};

/* A NUL must follow the bytes. Returns NULL, or what is wrong with them. */
const char *chrome_trace_scan(struct chrome_trace *trace, const char *bytes, size_t length);
