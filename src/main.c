#include "app/subcommand.h"

// clang-format off
const struct subcommand *const subcommands[] = {
	&monitor_subcommand,
	&top_subcommand,
	&info_subcommand,
	&why_subcommand,
	&who_subcommand,
	&bench_subcommand,
	&compare_subcommand,
	&replay_subcommand,
	&turbostat_subcommand,
	NULL,
};
// clang-format on

/* Weak, so that tests with a main() of their own can link the table. */
__attribute__((weak)) int main(int argc, char **argv)
{
	return argc ? subcommand_run(subcommands, argv) : EXIT_FAILURE;
}
