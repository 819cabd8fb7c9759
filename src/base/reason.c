/* Reasons and notices: words for the user, from code that does not print. */
#include "base/reason.h"

#include "base/text.h"

#include <stdio.h>

struct reason_text reason_text(const struct reason *reason)
{
	struct reason_text joined;

	snprintf(joined.text, sizeof(joined.text), "%s%s%s", reason->cause,
		 reason->cure[0] ? "; " : "", reason->cure);
	return joined;
}

bool reason_give(struct reason *reason, enum obstacle obstacle, const char *cure,
		 const char *cause_format, ...)
{
	va_list args;

	if (obstacle <= reason->obstacle)
		return false;
	reason->obstacle = obstacle;
	reason->code = REASON_OTHER;
	snprintf(reason->cure, sizeof(reason->cure), "%s", cure);
	va_start(args, cause_format);
	c_vsnprintf(reason->cause, sizeof(reason->cause), cause_format, args);
	va_end(args);
	return true;
}

int reason_fail(struct reason *reason, const char *cause_format, ...)
{
	va_list args;

	*reason = (struct reason){ .obstacle = OBSTACLE_FAULT };
	va_start(args, cause_format);
	c_vsnprintf(reason->cause, sizeof(reason->cause), cause_format, args);
	va_end(args);
	return -1;
}

void notices_give(struct notices *notices, bool only_once, const char *format, ...)
{
	va_list args;

	if (notices->count == MAX_NOTICES ||
	    (only_once && notices->n_remembered == MAX_REMEMBERED_NOTICES))
		return;
	va_start(args, format);
	c_vsnprintf(notices->items[notices->count], NOTICE_BYTES, format, args);
	va_end(args);
	uint64_t hash = text_hash(notices->items[notices->count], 0);

	if (only_once && FIND(notices->remembered, notices->n_remembered, *it == hash))
		return;
	if (only_once)
		notices->remembered[notices->n_remembered++] = hash;
	notices->count++;
}
