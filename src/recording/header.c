#include "recording/header.h"

#include "recording/machine.h"
#include "recording/syntax.h"
#include "text/json.h"

enum { MAX_LABELS = 1024, MAX_SHOWN = 1024 };

json_t *pwr_describe_run(const struct output_config *config, int64_t start_ns)
{
	const struct run_info *run = config->run;
	json_t *header = json_pack("{s:s, s:s, s:i, s:s}", "type", "header", "format", PWR_FORMAT,
				   "version", PWR_VERSION, "writer", "pwrstat " PWRSTAT_VERSION);

	json_object_set_new(header, "argv", document_strings(run->argv));
	json_object_set_new(header, "command", document_strings(run->command));
	json_object_set_new(header, "period_ns", pwr_time(run->period_ns));
	json_object_set_new(header, "start_ns", pwr_time(start_ns));
	json_object_set_new(header, "phases", json_boolean(run->has_phases));
	json_object_set_new(header, "labels", document_labels(run->labels, run->n_labels));
	json_object_set_new(header, "show", document_names(&run->column_request->show));
	json_object_set_new(header, "enable", document_names(&run->column_request->enable));
	json_object_set_new(header, "machine", pwr_describe_machine(run->machine));
	json_object_set_new(header, "counters", pwr_describe_counters(run->columns));
	json_object_set(header, "info", run->info ? run->info : json_null());
	if (run->who)
		json_object_set(header, "who", run->who);
	return header;
}

/* NULL unless it is a list of words. */
static char **restore_words(const json_t *list)
{
	size_t count = json_array_size(list);

	for (size_t i = 0; i < count; i++)
		if (!json_is_string(json_array_get(list, i)))
			return NULL;
	char **words = count ? ALLOC(char *, count + 1) : NULL;

	for (size_t i = 0; i < count; i++)
		words[i] = alloc_string(json_string_value(json_array_get(list, i)));
	return words;
}

static void free_words(char **words)
{
	for (char **word = words; word && *word; word++)
		free(*word);
	free(words);
}

void recording_set_label(struct recording *recording, const char *key, const char *value)
{
	size_t at = 0;

	while (at < recording->n_labels && strcmp(recording->labels[at].key, key) != 0)
		at++;
	if (at == recording->n_labels)
		APPEND(recording->labels, recording->n_labels)->key = alloc_string(key);
	free(recording->labels[at].value);
	recording->labels[at].value = pwr_clean(value);
}

/* A label's key may have become a column's since the recording was made. */
static int restore_labels(struct recording *recording, json_t *labels, struct reason *why)
{
	struct text free_key = { 0 };
	const char *key;
	json_t *value;

	if (json_object_size(labels) > MAX_LABELS)
		return reason_fail(why, "it has more than %d labels", MAX_LABELS);
	json_object_foreach(labels, key, value)
	{
		if (!key_is_valid(key) || !json_is_string(value)) {
			text_free(&free_key);
			return reason_fail(why, "its label '%.64s' is not valid", key);
		}
		text_clear(&free_key);
		text_add(&free_key, key);
		while (columns_keep_key(&recording->counters.columns, text_string(&free_key)))
			text_add_char(&free_key, '_');
		recording_set_label(recording, text_string(&free_key), json_string_value(value));
	}
	text_free(&free_key);
	return 0;
}

/* Words that mean nothing to this release are passed over. */
static void restore_requested_names(struct names *names, struct columns *columns,
				    const json_t *words)
{
	for (size_t i = 0; i < json_array_size(words) && i < MAX_SHOWN; i++) {
		const char *word = json_string_value(json_array_get(words, i));
		struct selection members = { 0 };

		if (word)
			selection_add_word(&members, columns, word);
		if (members.count)
			names_add(names, word);
		selection_free(&members);
	}
}

int pwr_restore_run(struct recording *recording, const json_t *header, struct reason *why)
{
	struct machine *machine = &recording->machine;
	struct columns *columns = &recording->counters.columns;

	if (pwr_restore_machine(machine, json_object_get(header, "machine"), why) < 0 ||
	    pwr_restore_counters(&recording->counters, &machine->topology,
				 json_object_get(header, "counters"), why) < 0 ||
	    restore_labels(recording, json_object_get(header, "labels"), why) < 0)
		return -1;
	if (!pwr_take_time(header, "period_ns", &recording->period_ns) ||
	    !pwr_take_time(header, "start_ns", &recording->start_ns))
		return reason_fail(why, "its times are not valid");
	restore_requested_names(&recording->show, columns, json_object_get(header, "show"));
	restore_requested_names(&recording->enable, columns, json_object_get(header, "enable"));
	recording->has_phases = json_is_true(json_object_get(header, "phases"));
	recording->argv = restore_words(json_object_get(header, "argv"));
	recording->command = restore_words(json_object_get(header, "command"));
	if (json_is_object(json_object_get(header, "info")))
		recording->info = json_incref(json_object_get(header, "info"));
	recording->who = json_incref(json_object_get(header, "who"));
	return 0;
}

void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->n_labels; i++) {
		free(recording->labels[i].key);
		free(recording->labels[i].value);
	}
	free(recording->labels);
	names_free(&recording->show);
	names_free(&recording->enable);
	free_words(recording->argv);
	free_words(recording->command);
	json_decref(recording->info);
	json_decref(recording->who);
	pwr_free_counters(&recording->counters);
	machine_free(&recording->machine);
}
