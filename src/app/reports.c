#include "app/reports.h"

#include "app/formats.h"
#include "app/say.h"
#include "app/userfile.h"

#include <unistd.h>

int reports_open(struct reports *reports, const struct options *options, const struct user *user)
{
	const struct names *paths = &options->out_paths;
	int standard = options->command ? STDERR_FILENO : STDOUT_FILENO;

	*reports = (struct reports){ options, { user } };
	for (size_t i = 0; i < paths->count; i++)
		outfiles_add(&reports->files,
			     (struct outfile){ paths->items[i], -1, DELIVER_AT_END });
	if (!paths->count)
		outfiles_add(&reports->files, (struct outfile){ NULL, standard, DELIVER_AT_END });
	return outfiles_claim(&reports->files);
}

void reports_close(struct reports *reports)
{
	outfiles_close(&reports->files);
}

/* A command, such as `make clean`, may have removed the files since they were claimed. */
int reports_write(struct reports *reports, const void *subject)
{
	struct outfiles *files = &reports->files;
	struct text text = { 0 };

	for (size_t i = 0; i < files->count; i++) {
		struct outfile *file = files->items[i];
		int error = file->path ? outfile_reopen(files, file) : 0;

		if (error)
			files->status = say_failure("cannot write to '%s': %s", file->path,
						    strerror(-error));
		else if (outfile_start(files, file, NULL) != STATUS_OK)
			files->status = STATUS_FAILURE;
		else
			format_chosen(reports->options, file->path)
				->report(&text, subject, terminal_of(file->fd));
		outfile_write(files, file, &text);
	}
	text_free(&text);
	return files->status;
}
