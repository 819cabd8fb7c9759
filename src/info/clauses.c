#include "info/clauses.h"

#include <stdio.h>

const json_t *info_at(const json_t *object, const char *path)
{
	char key[64];
	size_t length = strcspn(path, ".");

	for (; path[length]; length = strcspn(path, ".")) {
		snprintf(key, sizeof(key), "%.*s", (int)length, path);
		object = json_object_get(object, key);
		path += length + 1;
	}
	object = json_object_get(object, path);
	return json_is_null(object) ? NULL : object;
}

const char *info_string_at(const json_t *object, const char *path)
{
	const char *string = json_string_value(info_at(object, path));

	return string ? string : "";
}

double info_number_at(const json_t *object, const char *path)
{
	const json_t *number = info_at(object, path);

	return number ? json_number_value(number) : -1;
}

void clause_add(struct text *out, const char *format, ...)
{
	va_list args;

	text_add(out, out->length ? ", " : "");
	va_start(args, format);
	text_add_vformat(out, format, args);
	va_end(args);
}

void clause_number(struct text *out, const json_t *entry, const char *path, const char *before,
		   const char *after)
{
	if (info_at(entry, path))
		clause_add(out, "%s%g%s", before, info_number_at(entry, path), after);
}

void clause_string(struct text *out, const json_t *entry, const char *path, const char *before)
{
	if (*info_string_at(entry, path))
		clause_add(out, "%s%s", before, info_string_at(entry, path));
}

void clause_switch(struct text *out, const json_t *entry, const char *path, const char *name)
{
	if (info_at(entry, path))
		clause_add(out, "%s %s", name, json_is_true(info_at(entry, path)) ? "on" : "off");
}

void clause_flag(struct text *out, const json_t *entry, const char *path, const char *words)
{
	if (json_is_true(info_at(entry, path)))
		clause_add(out, "%s", words);
}

void clause_range(struct text *out, const json_t *entry, const char *before, const char *min,
		  const char *max, const char *after)
{
	if (info_at(entry, min) && info_at(entry, max))
		clause_add(out, "%s%g to %g%s", before, info_number_at(entry, min),
			   info_number_at(entry, max), after);
}

void clause_count(struct text *out, const json_t *entry, const char *path, const char *thing)
{
	double count = info_number_at(entry, path);

	if (count > 0)
		clause_add(out, "%g %s%s", count, thing, count == 1 ? "" : "s");
}
