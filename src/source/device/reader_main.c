/* The program that the library holds, and starts for each device. See scripts/library.mk. */
#include "source/device/reader.h"

/* Weak, so that other programs can link all of the core. */
__attribute__((weak)) int main(int argc, char **argv)
{
	helper_main(&(struct helper_job){ argc ? argv[0] : "pwrstat",
					  .shared_size = sizeof(struct reader_shared),
					  .run = reader_serve });
}
