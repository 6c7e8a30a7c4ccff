#include "hash/kernel.h"

#include <stdatomic.h>

#include "bytes.h"
#include "hash/kernels/cpu.h"
#include "hash/primitives.h"
#include "hashroot.h"

#ifdef HR_HAVE_AVX
/* A vector takes as long with one lane as with all, so narrower code serves a few lanes sooner. */
enum { FEW_FOR_SHA_NI = 10, FEW_FOR_KECCAK = 4, FEW_FOR_SLICING = 8 };

static void sha256_by_count(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    (count > FEW_FOR_SHA_NI ? hr_avx512_sha256 : hr_sha_ni_lanes)(lanes, count, digests, size);
}

static bool walk_by_count(const hr_lanes *lanes, size_t count, size_t start, uint32_t steps,
                          hr_row *values, size_t size) {
    return (count > FEW_FOR_SHA_NI ? hr_avx512_walk : hr_sha_ni_walk)(lanes, count, start, steps,
                                                                      values, size);
}

static void keccak_by_count(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    (count > FEW_FOR_KECCAK ? hr_avx512_keccak : hr_avx512_half_keccak)(lanes, count, digests,
                                                                        size);
}

static void avx2_keccak_by_count(const hr_lanes *lanes, size_t count, hr_row *digests,
                                 size_t size) {
    (count > FEW_FOR_SLICING ? hr_avx2_sliced_keccak : hr_avx2_keccak)(lanes, count, digests, size);
}
#endif

/* Fastest first. */
static const hr_kernel KERNELS[] = {
#if defined(HR_HAVE_AVX)
    {.name = "avx512+sha-ni",
     .needs = HR_CPU_AVX512 | HR_CPU_SHA,
     .sha256_blocks = hr_sha_ni_blocks,
     .sha256_lanes = sha256_by_count,
     .sha512_lanes = hr_avx512_sha512,
     .keccak_lanes = keccak_by_count,
     .sha256_walk = walk_by_count},
    {.name = "avx512",
     .needs = HR_CPU_AVX512,
     .sha256_blocks = hr_sha256_blocks,
     .sha256_lanes = hr_avx512_sha256,
     .sha512_lanes = hr_avx512_sha512,
     .keccak_lanes = keccak_by_count,
     .sha256_walk = hr_avx512_walk},
    {.name = "avx2+sha-ni",
     .needs = HR_CPU_AVX2 | HR_CPU_SHA,
     .sha256_blocks = hr_sha_ni_blocks,
     .sha256_lanes = hr_sha_ni_lanes,
     .sha512_lanes = hr_avx2_sha512,
     .keccak_lanes = avx2_keccak_by_count,
     .sha256_walk = hr_sha_ni_walk},
    {.name = "avx2",
     .needs = HR_CPU_AVX2,
     .sha256_blocks = hr_sha256_blocks,
     .sha256_lanes = hr_avx2_sha256,
     .sha512_lanes = hr_avx2_sha512,
     .keccak_lanes = avx2_keccak_by_count},
    {.name = "sha-ni",
     .needs = HR_CPU_SHA,
     .sha256_blocks = hr_sha_ni_blocks,
     .sha256_lanes = hr_sha_ni_lanes,
     .sha256_walk = hr_sha_ni_walk},
#elif defined(HR_HAVE_SHA_NI)
    {.name = "sha-ni", .needs = HR_CPU_SHA, .sha256_blocks = hr_sha_ni_blocks},
#elif defined(HR_HAVE_ARM_SHA2)
    {.name = "arm-sha2",
     .needs = HR_CPU_SHA,
     .sha256_blocks = hr_arm_sha2_blocks,
     .sha256_lanes = hr_arm_sha2_lanes},
#endif
    {.name = "portable", .sha256_blocks = hr_sha256_blocks},
};

static bool is_supported(const hr_kernel *kernel) {
    return (kernel->needs & ~hr_cpu_features()) == 0;
}

/* Kernels are constants, so threads that race to choose one need no ordering. */
static _Atomic(const hr_kernel *) in_use;

const hr_kernel *hr_kernel_in_use(void) {
    const hr_kernel *kernel = atomic_load_explicit(&in_use, memory_order_relaxed);
    for (size_t i = 0; kernel == NULL; i++) {
        if (is_supported(&KERNELS[i])) {
            kernel = &KERNELS[i];
            atomic_store_explicit(&in_use, kernel, memory_order_relaxed);
        }
    }
    return kernel;
}

bool hr_kernel_select(const char *name) {
    for (size_t i = 0; i < HR_COUNT(KERNELS); i++) {
        if (strcmp(KERNELS[i].name, name) == 0 && is_supported(&KERNELS[i])) {
            atomic_store_explicit(&in_use, &KERNELS[i], memory_order_relaxed);
            return true;
        }
    }
    return false;
}

const char *hashroot_hash_kernel(size_t position) {
    const hr_kernel *first = hr_kernel_in_use();
    if (position == 0) {
        return first->name;
    }
    for (size_t i = 0; i < HR_COUNT(KERNELS); i++) {
        if (&KERNELS[i] != first && is_supported(&KERNELS[i]) && --position == 0) {
            return KERNELS[i].name;
        }
    }
    return NULL;
}
