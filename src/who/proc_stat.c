#include "who/proc_stat.h"

#include "base/parse.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* As proc_pid_stat(5) numbers them. */
enum {
	FIELD_PARENT = 4,
	FIELD_USER_TIME = 14,
	FIELD_SYSTEM_TIME,
	FIELD_CHILD_USER_TIME,
	FIELD_CHILD_SYSTEM_TIME,
	FIELD_START = 22,
	FIELD_CPU = 39,
};

/* The name may hold anything, brackets and newlines too, so the fields follow the last bracket. */
bool proc_stat_parse(struct proc_stat *stat, const char *text)
{
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t fields[FIELD_CPU + 1];

	if (!open || !close || close < open || close[1] != ' ' || !close[2])
		return false;
	const char *at = close + strlen(") S");

	for (int field = FIELD_PARENT; field <= FIELD_CPU; field++) {
		char *end;

		fields[field] = strtoull(at, &end, 10);
		if (end == at)
			return false;
		at = end;
	}
	*stat = (struct proc_stat){
		.pid = (int)strtol(text, NULL, 10),
		.parent_pid = (int)fields[FIELD_PARENT],
		.state = close[2],
		.cpu = (int)fields[FIELD_CPU],
		.ticks = fields[FIELD_USER_TIME] + fields[FIELD_SYSTEM_TIME],
		.child_ticks = fields[FIELD_CHILD_USER_TIME] + fields[FIELD_CHILD_SYSTEM_TIME],
		.start_ticks = fields[FIELD_START],
	};
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

bool proc_stat_read(struct proc_stat *stat, const struct root *root, const char *folder, ...)
{
	char path[64], text[2048];
	va_list args;

	va_start(args, folder);
	vsnprintf(path, sizeof(path), folder, args);
	va_end(args);
	int fd = root_open(root, "/proc/%s/stat", path);
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	file_close(&fd);
	if (length <= 0)
		return false;
	text[length] = '\0';
	return proc_stat_parse(stat, text);
}

int *proc_list(const struct root *root, int pid, size_t *count)
{
	struct names names;
	int64_t number;

	if (pid)
		root_list(root, &names, "", "/proc/%d/task", pid);
	else
		root_list(root, &names, "", "/proc");
	int *numbers = ALLOC(int, names.count);

	*count = 0;
	for (size_t i = 0; i < names.count; i++)
		if (parse_i64(names.items[i], &number) && number > 0 && number <= INT_MAX)
			numbers[(*count)++] = (int)number;
	names_free(&names);
	return numbers;
}
