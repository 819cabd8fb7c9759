#include "app/help.h"
#include "app/say.h"
#include "turbostat/turbostat.h"

static int show_version(void)
{
	struct text out = { 0 };

	text_add(&out, "pwrstat " PWRSTAT_VERSION "\n");
	return say_data(&out);
}

int main(int argc, char **argv)
{
	struct options options;
	struct reason why;
	int status;

	if (turbostat_is_wanted(argv))
		return turbostat_main(argc, argv);
	if (options_parse(&options, argc, argv, &why) < 0)
		status = say_bad_usage("%s", why.cause);
	else if (options.help)
		status = help_show(options.subcommand);
	else if (options.version)
		status = show_version();
	else
		status = subcommand_rows[options.subcommand].main(&options);
	options_free(&options);
	return status;
}
