/* Takes a document's blocks, and writes them as text, Markdown or HTML. */
#include "document/document.h"

#include "text/markup.h"

#include <sys/param.h>

struct doc doc_begin(struct text *out, const struct medium *medium, struct terminal terminal,
		     const char *name)
{
	struct doc doc = { out, medium, terminal, .last_kind = DOC_START };

	doc_add(&doc, (struct doc_block){ DOC_START, name });
	return doc;
}

void doc_end(struct doc *doc)
{
	if (doc->medium->is_page)
		doc_say(doc, DOC_NOTE, "Made by pwrstat " PWRSTAT_VERSION);
	doc_add(doc, (struct doc_block){ DOC_END, "" });
	text_free(&doc->words);
}

void doc_add(struct doc *doc, struct doc_block block)
{
	struct text line FREED_BY(text_free) = { 0 };

	if (block.table ? !block.table->n_rows : !block.words && !doc->words.length)
		return;
	if (!block.words)
		block.words = text_string(&doc->words);
	if (*block.words && block.kind != DOC_CHART)
		block.words = text_add_one_line(&line, block.words);
	if (block.kind == DOC_ROW && block.label && strcmp(block.label, doc->last_label.text) == 0)
		block.label = "";
	else
		doc->last_label = phrase("%s", block.label ? block.label : "");
	if (block.kind != DOC_CHART || doc->medium->is_page) {
		doc->medium->write(doc, &block);
		doc->last_kind = block.kind;
	}
	text_clear(&doc->words);
}

void doc_say(struct doc *doc, enum doc_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_add_vformat(&doc->words, format, args);
	va_end(args);
	doc_flush(doc, kind);
}

enum { USUAL_WIDTH = 80, WIDEST_PROSE = 100, WIDEST_TITLE = 400, HANG = 2 };

static const struct text_look {
	const char *style, *bullet;
	int indent;
	int words_at; /* the column after its label */
	enum wrapping wrapping;
} text_looks[N_DOC_KINDS] = {
	[DOC_TITLE] = { STYLE_BOLD },
	[DOC_HEADING] = { STYLE_CYAN },
	[DOC_DETAIL] = { .indent = HANG },
	[DOC_NOTE] = { STYLE_FAINT },
	[DOC_ANSWER] = { STYLE_BOLD },
	[DOC_STRONG] = { STYLE_BOLD },
	[DOC_GOOD] = { "\033[1;32m" },
	[DOC_CAUTION] = { "\033[1;33m" },
	[DOC_ALERT] = { STYLE_ALERT },
	[DOC_ITEM] = { STYLE_FAINT, "- " },
	[DOC_ROW] = { .words_at = 16 },
	[DOC_SERIES] = { .indent = HANG, .words_at = 13, WRAP_SERIES },
	[DOC_COMMAND] = { STYLE_CYAN, .indent = 2 * HANG, .wrapping = WRAP_COMMAND },
};

static void add_words(struct text *out, const struct doc_block *block, int width, int hang)
{
	const struct text_look *look = &text_looks[block->kind];

	hang = MAX(MAX(look->words_at, look->indent), hang);
	text_add_format(out, "%*s%s", look->indent, "", look->bullet ? look->bullet : "");
	if (block->label)
		text_add_format(out, "%-*s ", MAX(look->words_at - look->indent - 1, 0),
				block->label);
	if (block->kind == DOC_TITLE)
		text_add_cut(out, block->words, width ? width : WIDEST_TITLE);
	else
		text_add_broken(out, block->words, look->wrapping, width, hang);
	if (block->lesser)
		text_add_format(out, ", %s", block->lesser);
}

/* The style goes in last, since it takes no room in the line. */
static void write_text(struct doc *doc, const struct doc_block *block)
{
	const char *style = doc->terminal.colour ? text_looks[block->kind].style : NULL;
	int width = doc->terminal.columns;
	struct text *out = doc->out, lines FREED_BY(text_free) = { 0 };

	if (block->kind > DOC_FOLD)
		return;
	text_add(out, doc->wants_gap && doc->last_kind != DOC_START ? "\n" : "");
	doc->wants_gap = false;
	if (block->table) {
		table_write_text(out, block->table, &doc->terminal);
		return;
	}
	if (doc->is_prose)
		width = width ? MIN(width, WIDEST_PROSE) : USUAL_WIDTH;
	add_words(&lines, block, width, doc->is_prose ? HANG : 0);
	text_add_format(out, "%s%s%s\n", style ? style : "", text_string(&lines),
			style ? STYLE_PLAIN : "");
}

const struct medium text_medium = { write_text, .is_read_from_end = true };

static void write_markdown(struct doc *doc, const struct doc_block *block)
{
	static const char *const marks[N_DOC_KINDS][2] = {
		[DOC_TITLE] = { "### ", "" },  [DOC_HEADING] = { "#### ", "" },
		[DOC_ANSWER] = { "**", "**" }, [DOC_STRONG] = { "**", "**" },
		[DOC_GOOD] = { "**", "**" },   [DOC_CAUTION] = { "**", "**" },
		[DOC_ALERT] = { "**", "**" },  [DOC_WARNING] = { "> ", "" },
	};
	const char *const *mark = marks[block->kind];
	bool is_item = block->kind >= DOC_ITEM && block->kind <= DOC_TILE;
	struct text *out = doc->out;

	if (block->kind > DOC_UNFOLD)
		return;
	if (doc->last_kind != DOC_START && !(is_item && block->kind == doc->last_kind))
		text_add_char(out, '\n');
	if (block->table) {
		table_write_markdown(out, block->table);
	} else if (block->kind == DOC_COMMAND) {
		text_add_format(out, "```sh\n%s\n```\n", block->words);
	} else if (block->kind == DOC_FOLD) {
		markup_add_within(out, "<details><summary>", block->words, "</summary>\n");
	} else if (block->kind == DOC_UNFOLD) {
		text_add(out, "</details>\n");
	} else {
		text_add(out, block->label && !*block->label ? "  " : "");
		text_add(out, is_item ? "- " : *mark ? *mark : "");
		if (block->label && *block->label) {
			markdown_add_text(out, block->label);
			text_add(out, ": ");
		}
		markdown_add_text(out, block->words);
		text_add(out, block->lesser ? ", " : "");
		markdown_add_text(out, block->lesser ? block->lesser : "");
		text_add_format(out, "%s\n", *mark ? mark[1] : "");
	}
}

const struct medium markdown_medium = { write_markdown };

/* scripts/page.mk makes these of page.css and page.js. */
extern const unsigned char page_css[], page_js[];

#define PAGE_START                                                                    \
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"     \
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"  \
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; " \
	"img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"   \
	"<link rel=\"icon\" href=\"data:,\">\n"

#define HATCHING(id, backing)                                                              \
	"<pattern id=\"" id "\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" " \
	"patternTransform=\"rotate(45)\">" backing "<rect width=\"2\" height=\"6\"/></pattern>\n"

/* What charts fill their gaps with. */
#define PATTERNS                                                               \
	"<svg class=\"defs\" aria-hidden=\"true\">\n" HATCHING("no-value", "") \
		HATCHING("no-value-opaque",                                    \
			 "<rect class=\"backing\" width=\"6\" height=\"6\"/>") "</svg>\n"

static const struct html_look {
	const char *tag, *class;
	const char *list_tag, *list_class; /* around neighbours of the kind */
} html_looks[N_DOC_KINDS] = {
	[DOC_TITLE] = { "h1" },
	[DOC_HEADING] = { "h2", "part" },
	[DOC_PLAIN] = { "p" },
	[DOC_DETAIL] = { "p", "detail" },
	[DOC_NOTE] = { "p", .list_tag = "footer" },
	[DOC_ANSWER] = { "p", "answer" },
	[DOC_STRONG] = { "p", "verdict" },
	[DOC_WARNING] = { "p", "warning" },
	[DOC_GOOD] = { "p", "verdict good" },
	[DOC_CAUTION] = { "p", "verdict caution" },
	[DOC_ALERT] = { "p", "verdict alert" },
	[DOC_ITEM] = { "li", .list_tag = "ul" },
	[DOC_FACT] = { "li", NULL, "ul", "facts" },
	[DOC_ROW] = { "li", NULL, "ul", "labelled" },
	[DOC_SERIES] = { "li", NULL, "ul", "labelled detail" },
	[DOC_TILE] = { "li", NULL, "ul", "tiles" },
	[DOC_TABLE] = { "div", "wide" },
	[DOC_COMMAND] = { "pre" },
	[DOC_FOLD] = { "summary" },
};

static void add_html_block(struct text *out, const struct doc_block *block)
{
	const struct html_look *look = &html_looks[block->kind];

	text_add_format(out, "%s<%s", block->kind == DOC_FOLD ? "<details>" : "", look->tag);
	markup_add_attribute(out, "class", look->class);
	markup_add_attribute(out, "id", block->id);
	markup_add_attribute(out, "title", block->help);
	text_add_char(out, '>');
	if (block->table) {
		table_write_html(out, block->table);
	} else if (block->label) {
		markup_add_within(out, "<span>", block->label, "</span> ");
		markup_add_within(out, "<b>", block->words, "</b>");
	} else {
		markup_add_within(out, "", block->words, "");
	}
	if (block->lesser)
		markup_add_within(out, "<span>", block->lesser, "</span>");
	text_add_format(out, "</%s>\n", look->tag);
}

static void write_html(struct doc *doc, const struct doc_block *block)
{
	const struct html_look *look = &html_looks[block->kind],
			       *last = &html_looks[doc->last_kind];
	bool goes_on = look == last && !doc->wants_gap;
	struct text *out = doc->out;

	doc->wants_gap = false;
	if (last->list_tag && !goes_on)
		text_add_format(out, "</%s>\n", last->list_tag);
	if (look->list_tag && !goes_on) {
		text_add_format(out, "<%s", look->list_tag);
		markup_add_attribute(out, "class", look->list_class);
		text_add_char(out, '>');
	}
	if (block->kind == DOC_START) {
		markup_add_within(out, PAGE_START "<title>", block->words, "</title>");
		text_add_format(out, "\n<style>\n%s</style>\n</head>\n<body>\n" PATTERNS, page_css);
	} else if (block->kind == DOC_END) {
		text_add_format(out, "<script>\n%s</script>\n</body>\n</html>\n", page_js);
	} else if (look->tag) {
		add_html_block(out, block);
	} else {
		text_add(out, block->kind == DOC_UNFOLD ? "</details>\n" : block->words);
	}
}

const struct medium html_medium = { write_html, .is_page = true };
