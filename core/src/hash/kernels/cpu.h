/* The code for particular processors that this build has, and what this processor can run. */
#ifndef HR_HASH_KERNELS_CPU_H
#define HR_HASH_KERNELS_CPU_H

#include "hash/kernel.h"

enum { HR_CPU_SHA = 1, HR_CPU_AVX2 = 2, HR_CPU_AVX512 = 4 };

unsigned hr_cpu_features(void);

#if defined(__x86_64__) && defined(__GNUC__)
#define HR_HAVE_SHA_NI
hr_sha256_function hr_sha_ni_blocks;
#if HR_LANES == 16
#define HR_HAVE_AVX
hr_lanes_function hr_sha_ni_lanes;
hr_lanes_function hr_avx2_sha256, hr_avx2_sha512, hr_avx2_keccak, hr_avx2_sliced_keccak;
hr_lanes_function hr_avx512_sha256, hr_avx512_sha512, hr_avx512_keccak;
hr_lanes_function hr_avx512_half_keccak;
hr_walk_function hr_avx512_walk, hr_sha_ni_walk;
#endif
#endif

/* Before version 16, Clang offers these instructions only to a whole file. */
#if defined(__AARCH64EL__) && defined(__linux__) && HR_LANES == 16 && \
    (!defined(__clang__) || __clang_major__ >= 16)
#define HR_HAVE_ARM_SHA2
hr_sha256_function hr_arm_sha2_blocks;
hr_lanes_function hr_arm_sha2_lanes;
#endif

/* For a function in a file that defines TARGET. Once it is inlined and its loops are unrolled,
 * every index is a constant and the arrays become registers. */
#define HR_KERNEL_INLINE TARGET __attribute__((always_inline)) static inline

/* The same, for rounds, whose indexes and shifts no input can change. They touch only their
 * caller's local arrays, and sanitizing each of thousands of uses would only slow the build. */
#define HR_KERNEL_ROUNDS __attribute__((no_sanitize("address", "undefined"))) HR_KERNEL_INLINE

#endif
