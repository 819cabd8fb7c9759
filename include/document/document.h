/*
 * A document for people: a list of blocks, of which a medium makes text, Markdown or HTML. Each
 * block is written as it is added, so nothing that it points to need outlive the call. All words
 * are plain text, and the medium quotes them and lays them out.
 */
#pragma once

#include "text/phrase.h"
#include "text/table.h"

enum doc_kind {
	DOC_TITLE, /* one line */
	DOC_HEADING,

	/* Paragraphs. */
	DOC_PLAIN,
	DOC_DETAIL, /* it belongs to the one before */
	DOC_NOTE,
	DOC_ANSWER, /* what the reader came for */
	DOC_STRONG,
	DOC_WARNING, /* a doubt about the figures */
	DOC_GOOD,
	DOC_CAUTION,
	DOC_ALERT,

	/* Items, which make a list with their neighbours of the same kind. */
	DOC_ITEM,
	DOC_FACT,   /* a few words on how the figures came about; it may have a label */
	DOC_ROW,    /* words beside a label, which is not repeated */
	DOC_SERIES, /* a row that belongs to the paragraph before, of figures between commas */
	DOC_TILE,   /* a figure under its label, and perhaps a lesser one */

	DOC_TABLE,
	DOC_COMMAND, /* for a shell: it can be pasted as it is shown */
	DOC_CHART,   /* its words are HTML, and only a page shows it */
	DOC_FOLD,    /* the blocks up to DOC_UNFOLD are folded away under these words */
	DOC_UNFOLD,
	DOC_START, /* doc_begin() and doc_end() add these two */
	DOC_END,
	N_DOC_KINDS
};

struct doc_block {
	enum doc_kind kind;
	const char *words;
	const char *label;         /* of an item */
	const char *lesser, *help; /* of a tile */
	const char *id;            /* pwrstat's own name for it in a page; may be NULL */
	struct table *table;
};

struct doc;

struct medium {
	void (*write)(struct doc *doc, const struct doc_block *block);
	bool is_read_from_end; /* as a terminal is: the answer goes last, and nothing folds */
	bool is_page;          /* so charts are worth drawing */
};

extern const struct medium text_medium, markdown_medium, html_medium;

/* The formats, beyond text, of whatever has a document: the members for a struct format. */
#define MARKDOWN_FORMAT \
	"markdown", "md", "the report, for a pull request or an issue", .medium = &markdown_medium
#define HTML_FORMAT \
	"html", "html", "the report as a page, with any charts, in one file", .medium = &html_medium

struct doc {
	struct text *out;
	const struct medium *medium;
	struct terminal terminal;
	bool is_prose;     /* its text has 80 to 100 columns at most, and hanging indents */
	struct text words; /* the caller may put those of the next block together here */

	/* For the medium. */
	enum doc_kind last_kind;
	struct phrase last_label;
	bool wants_gap;
};

/* The name is that of a page's window. */
struct doc doc_begin(struct text *out, const struct medium *medium, struct terminal terminal,
		     const char *name);
void doc_end(struct doc *doc);

/*
 * A block without words of its own takes the document's, and is left out if there are none. So is
 * a table without rows.
 */
void doc_add(struct doc *doc, struct doc_block block);

/* Adds to the document's words, and makes a block of them. */
void doc_say(struct doc *doc, enum doc_kind kind, const char *format, ...) PRINTF_LIKE(3);

static inline void doc_item(struct doc *doc, enum doc_kind kind, const char *label)
{
	doc_add(doc, (struct doc_block){ kind, .label = label });
}

#define doc_flush(doc, kind) doc_item(doc, kind, NULL)

static inline void doc_table(struct doc *doc, struct table *table, const char *id)
{
	doc_add(doc, (struct doc_block){ DOC_TABLE, "", .table = table, .id = id });
}

static inline void doc_unfold(struct doc *doc)
{
	doc_add(doc, (struct doc_block){ DOC_UNFOLD, "" });
}

/* Sets the next block apart, if there is one. */
static inline void doc_gap(struct doc *doc)
{
	doc->wants_gap = true;
}
