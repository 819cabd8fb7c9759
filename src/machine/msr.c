#include "machine/msr.h"

#include <errno.h>

int msr_open(const struct root *root, int cpu)
{
	return root_open(root, "/dev/cpu/%d/msr", cpu);
}

int msr_read_once(const struct root *root, int cpu, uint32_t address, uint64_t *value)
{
	int fd = msr_open(root, cpu);

	if (fd < 0)
		return fd;
	int error = file_read_at(fd, value, sizeof(*value), address);

	file_close(&fd);
	return error;
}

void msr_explain(struct reason *why, int error, uint32_t address, const struct privilege *privilege)
{
	const char *sudo = privilege->is_root ? "" : "run pwrstat with sudo";

	if (error == -ENOENT || error == -ENXIO)
		reason_give(why, OBSTACLE_FAULT, "run: sudo modprobe msr",
			    "there is no /dev/cpu/*/msr");
	else if (error == -EACCES)
		reason_give(why, OBSTACLE_DENIED, sudo, "only root may read /dev/cpu/*/msr");
	else if (error == -EPERM && !privilege->sys_rawio)
		reason_give(why, OBSTACLE_DENIED, sudo, "/dev/cpu/*/msr needs CAP_SYS_RAWIO");
	else if (error == -EIO)
		reason_give(why, OBSTACLE_FAULT, "", "the processor refuses to read MSR 0x%X",
			    address);
	else
		reason_give(why, OBSTACLE_FAULT, "", "cannot read /dev/cpu/*/msr: %s",
			    strerror(-error));
}
