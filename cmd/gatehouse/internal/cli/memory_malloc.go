package cli

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void return_large_blocks(void) {
	mallopt(M_MMAP_THRESHOLD, 512 << 10);
	mallopt(M_TRIM_THRESHOLD, 2 << 20);
}
#else
static void return_large_blocks(void) {}
#endif
*/
import "C"

// returnLargeBlocks has glibc give back what the SQL parser has freed. By default it raises
// both thresholds as large blocks are freed, and each thread that has parsed a long
// statement then keeps tens of megabytes. See mallopt(3).
func returnLargeBlocks() { C.return_large_blocks() }
