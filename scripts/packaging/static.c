/*
 * For the static program only. glibc would load the host's name service modules for --user, and
 * those suit only the glibc that they came with. Its reader of /etc/passwd and /etc/group is built
 * in.
 */
#include <nss.h>

__attribute__((constructor)) static void look_up_names_in_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
