#include "report/page.h"

#include "text/markup.h"

#include <math.h>

/* scripts/report.mk makes these of report.css and report.js. */
extern const unsigned char report_css[], report_js[];

#define PAGE_START                                                                    \
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"     \
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"  \
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; " \
	"img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"   \
	"<link rel=\"icon\" href=\"data:,\">\n"

#define HATCHING(id, backing)                                                              \
	"<pattern id=\"" id "\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" " \
	"patternTransform=\"rotate(45)\">" backing "<rect width=\"2\" height=\"6\"/></pattern>\n"

void page_begin(struct text *out, const char *title)
{
	text_add(out, PAGE_START "<title>");
	markup_add_text(out, title);
	text_add_format(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n", report_css);
	text_add(out, "<svg class=\"defs\" aria-hidden=\"true\">\n");
	text_add(out, HATCHING("no-value", ""));
	text_add(out,
		 HATCHING("no-value-opaque", "<rect class=\"backing\" width=\"6\" height=\"6\"/>"));
	text_add(out, "</svg>\n");
}

void page_end(struct text *out)
{
	text_add_format(out, "<script>\n%s</script>\n</body>\n</html>\n", report_js);
}

double page_round_step(double span, int n_steps)
{
	double least = span / n_steps, power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}
