/* RFC 4180, with line feeds. */
#include "text/csv.h"
#include "base/parse.h"
#include "format/log.h"

static const struct log_syntax syntax = {
	.row_start = "", .row_end = "\n", .missing = "", .add_string = csv_add_string, .quote = ""
};

static const struct log_syntax crlf_syntax = {
	.row_start = "", .row_end = "\r\n", .missing = "", .add_string = csv_add_string, .quote = ""
};

/* A spreadsheet may have saved the log with a byte order mark, quotes or CRLF. */
static bool parse_keys(const char *line, struct names *keys)
{
	const char *after_mark = parse_prefix(line, "\xEF\xBB\xBF");
	size_t n_cells = 1;

	for (const char *at = line; *at; at++)
		n_cells += *at == ',';
	names_split(keys, after_mark ? after_mark : line, ",\"");
	return keys->count == n_cells;
}

static void open_csv(void *state, const struct output_config *config)
{
	log_open(state, config, config->has_crlf ? &crlf_syntax : &syntax);
}

static void begin(void *state, struct text *out)
{
	const struct log *log = state;

	log_add_keys(log, out);
	text_add(out, log->syntax->row_end);
}

const struct format csv_format = {
	.name = "csv",
	.extension = "csv",
	.help = "one row for each interval, for pandas, R and spreadsheets",
	.preset = FOR_LOG,
	.default_by = BY_SYSTEM,
	.state_size = sizeof(struct log),
	.select = log_select,
	.parse_keys = parse_keys,
	.open = open_csv,
	.begin = begin,
	.sample = log_sample,
	.close = log_close,
};
