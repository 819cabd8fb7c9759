#include "top/widgets.h"

#include "base/units.h"

#include <sys/param.h>
#include <time.h>

struct phrase number_words(double value, int decimals, const char *unit)
{
	return isnan(value) ? phrase("-") : phrase("%.*f%s", decimals, value, unit);
}

struct phrase change_words(struct number figure, int decimals)
{
	double change = figure.value - figure.before;

	if (isnan(change))
		return phrase("-");
	return phrase("%+.*f", decimals, fabs(change) < 0.5 / pow(10, decimals) ? 0 : change);
}

struct phrase unit_words(const struct screen *screen, const struct column *column)
{
	if (column->def->unit == UNIT_CELSIUS)
		return phrase("%s", screen->glyphs->degrees);
	return phrase(column->def->unit == UNIT_PERCENT ? "%s" : " %s",
		      column_style(column)->symbol);
}

struct phrase time_words(const struct interval *interval)
{
	time_t seconds = interval->end_epoch_ns / NS_PER_S;
	struct phrase words = { "" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(words.text, sizeof(words.text), "%T", &local);
	return words;
}

void draw_title(const struct screen *screen, struct area *area, const char *title,
		const char *remark)
{
	struct area line = area_take_top(area, 1);
	int end = line.x + line.width;

	if (!line.height)
		return;
	int x = line.x + screen_put(screen, line.y, line.x, line.width, TITLE, title) + 1;

	if (*remark && x + text_width(remark) <= end)
		end = screen_put_right(screen, line.y, end, PLAIN, remark) - 1;
	screen_repeat(screen, line.y, x, end - x, FAINT, screen->glyphs->rule);
}

void draw_bar(const struct screen *screen, int y, int x, int width, double share, enum style style)
{
	if (isnan(share) || width <= 0)
		return;
	int full = (int)lround(fmin(fmax(share, 0), 1) * width);

	screen_repeat(screen, y, x, full, style, screen->glyphs->bar);
	screen_repeat(screen, y, x + full, width - full, FAINT, screen->glyphs->track);
}
