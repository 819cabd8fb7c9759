/* The kernel's announcements of CPU hotplug: the only trace of a CPU that went off and on again. */
#pragma once

enum { UEVENT_NONE = -1, UEVENT_OVERFLOW = -2 };

/* Returns a descriptor, or a negative errno. */
int uevent_open(void);

/* The next CPU that went offline or online, without waiting; or one of the values above. */
int uevent_next_cpu(int fd);
