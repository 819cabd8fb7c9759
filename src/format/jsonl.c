/* JSON Lines: one flat object for each row. */
#include "format/log.h"
#include "text/json.h"

static const struct log_syntax syntax = { .row_start = "{",
					  .row_end = "}\n",
					  .missing = "null",
					  .keyed = true,
					  .add_string = json_add_string,
					  .quote = "\"" };

static bool parse_keys(const char *line, struct names *keys)
{
	json_t *row = json_loads(line, 0, NULL);

	for (void *member = json_object_iter(row); member;
	     member = json_object_iter_next(row, member))
		names_add(keys, json_object_iter_key(member));
	json_decref(row);
	return keys->count;
}

static void open_jsonl(void *state, const struct output_config *config)
{
	log_open(state, config, &syntax);
}

const struct format jsonl_format = {
	.name = "jsonl",
	.extension = "jsonl",
	.help = "the same rows as JSON Lines",
	.preset = FOR_LOG,
	.default_by = BY_SYSTEM,
	.state_size = sizeof(struct log),
	.select = log_select,
	.parse_keys = parse_keys,
	.open = open_jsonl,
	.sample = log_sample,
	.close = log_close,
};
