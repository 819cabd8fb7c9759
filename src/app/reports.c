#include "app/reports.h"

#include "app/userfile.h"

void reports_add(struct reports *reports, const char *path, const struct format *format)
{
	format_check_path(format, path);
	outfiles_add(&reports->files, (struct outfile){ path, -1, DELIVER_AT_END });
	*APPEND(reports->formats, reports->n_formats) = format;
}

int reports_open(struct reports *reports, const struct options *options, const struct user *user)
{
	const struct names *paths = &options->out_paths;

	for (size_t i = 0; i < paths->count; i++)
		reports_add(reports, paths->items[i], format_chosen(options, paths->items[i]));
	if (!paths->count)
		reports_add(reports, options->command ? "/dev/stderr" : "-",
			    format_chosen(options, NULL));
	reports->files.user = user;
	return outfiles_claim(&reports->files);
}

void reports_close(struct reports *reports)
{
	outfiles_close(&reports->files);
	free((void *)reports->formats);
}

int reports_write(struct reports *reports, const char *title,
		  void (*add_blocks)(struct doc *doc, const void *subject), const void *subject)
{
	struct outfiles *files = &reports->files;
	struct text text FREED_BY(text_free) = { 0 };

	for (size_t i = 0; i < reports->n_formats; i++) {
		const struct format *format = reports->formats[i];
		struct outfile *file = reports->being_written = files->items[i];

		if (format->medium) {
			struct doc doc =
				doc_begin(&text, format->medium, terminal_of(file->fd), title);

			doc_say(&doc, DOC_TITLE, "%s", format->medium->is_page ? title : "");
			add_blocks(&doc, subject);
			doc_end(&doc);
		} else {
			format->report(&text, subject);
		}
		outfile_write(file, &text);
		outfile_flush(file);
	}
	return outfiles_drain(files);
}
