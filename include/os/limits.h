#pragma once

/* How many files the process may have open. */
unsigned long process_open_file_limit(void);
