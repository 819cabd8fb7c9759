/* Prints the arithmetic flags after the sum 0 + 0x895 and a compare-and-exchange that succeeds. */
#include <stdio.h>

enum { ARITHMETIC_FLAGS = 0x8d5 };

/* After popf, QEMU takes the flags for computed. The red zone lies in the way of the pushes. */
#define PRINT_FLAGS_AFTER(instruction)                                                             \
	do {                                                                                       \
		_Alignas(16) long pair[2] = { 0 };                                                 \
		unsigned long flags = 0;                                                           \
                                                                                                   \
		__asm__ volatile("lea -128(%%rsp), %%rsp; pushf; popf; add $0x895, %0;"            \
				 "lock " instruction " (%1); pushf; pop %0; lea 128(%%rsp), %%rsp" \
				 : "+&r"(flags)                                                    \
				 : "r"(pair), "a"(0L), "b"(0L), "c"(0L), "d"(0L)                   \
				 : "cc", "memory");                                                \
		printf("%lu\n", flags &ARITHMETIC_FLAGS);                                          \
	} while (0)

int main(void)
{
	PRINT_FLAGS_AFTER("cmpxchg8b");
	PRINT_FLAGS_AFTER("cmpxchg16b");
	return 0;
}
