#include "text/chrome_trace.h"

#include "base/parse.h"

#include <sys/param.h>

#define BLANKS " \t\r\n"

/* Behind the string that begins there, or at the NUL that cuts it short. */
static const char *skip_string(const char *at)
{
	for (at++; *(at += strcspn(at, "\"\\")) == '\\';)
		at += 1 + !!at[1];
	return at + !!*at;
}

static void note_event(struct chrome_trace *trace, const char *key, const char *value)
{
	if (parse_prefix(key, "\"ts\"")) {
		double ns = 1000 * strtod(value + (*value == '"'), NULL);

		if (ns > 0 && ns < (double)INT64_MAX) {
			trace->first_ns = MIN(trace->first_ns, (int64_t)ns);
			trace->last_ns = MAX(trace->last_ns, (int64_t)ns);
		}
	} else if (parse_prefix(key, "\"pid\"") || parse_prefix(key, "\"tid\"")) {
		long long id = strtoll(value, NULL, 10);

		trace->highest_id =
			id < INT32_MAX / 2 ? MAX(trace->highest_id, id) : trace->highest_id;
	}
}

const char *chrome_trace_scan(struct chrome_trace *trace, const char *bytes, size_t length)
{
	const char *at = bytes + strspn(bytes, "\xEF\xBB\xBF" BLANKS), *events = at;
	bool is_bare = *at == '[', is_in_events = false;
	int64_t depth = 0, event_depth = is_bare ? 2 : 3;

	*trace = (struct chrome_trace){ .first_ns = INT64_MAX };
	if (*at != '{' && !is_bare)
		return *at == '\x1f' ? "it is compressed; unpack it with gunzip"
				     : "it is no trace in Chrome's JSON format";
	while (*(at += strcspn(at, "\"[]{}"))) {
		const char *start = at;

		at = *at == '"' ? skip_string(at) : at + 1;
		const char *value = at + strspn(at, BLANKS ":");

		if (*start == '[' || *start == '{') {
			is_in_events |= start == events && *start == '[';
			depth++;
		} else if (*start != '"') {
			if (is_in_events && depth == event_depth)
				trace->events_end = at - bytes;
			is_in_events &= depth-- >= event_depth;
		} else if (!memchr(at, ':', value - at)) {
			continue;
		} else if (is_in_events && depth == event_depth) {
			note_event(trace, start, value);
		} else if (depth == 1 && parse_prefix(start, "\"traceEvents\"")) {
			events = value;
		} else if (depth == 1 && parse_prefix(start, "\"baseTimeNanoseconds\"")) {
			trace->base_ns = MAX(strtoll(value, NULL, 10), 0);
		}
	}
	trace->is_open = is_bare && depth == 1;
	if (at != bytes + length || (depth && !trace->is_open))
		return "it is cut short or damaged";
	return trace->events_end ? NULL : "it has no events";
}
