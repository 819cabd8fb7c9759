/* Allocations that fail on demand. */
#pragma once

#include <stdbool.h>

/* The nth from now in this thread, counting from 1. With 0 none does. */
void fake_fail_allocation(long nth);
bool fake_allocation_has_failed(void);
