/* Hints for GCC and Clang. */
#ifndef HR_COMPILER_H
#define HR_COMPILER_H

#define HR_NOINLINE __attribute__((noinline))

/* Goes before a short loop of constant length. A build for size keeps the loop. */
#ifdef __OPTIMIZE_SIZE__
#define HR_UNROLLED
#else
#define HR_UNROLLED _Pragma("GCC unroll 32")
#endif

/* Goes before a loop over lanes, which GCC vectorizes well only if it has not unrolled it. */
#define HR_VECTORIZED _Pragma("GCC unroll 1")

#endif
