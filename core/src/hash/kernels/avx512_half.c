/* Four lanes of Keccak, with the instructions of AVX-512 on registers of half its width. */
#include "hash/kernels/cpu.h"

#ifdef HR_HAVE_AVX

#include <immintrin.h>

#include "hash/primitives.h"

#define TARGET __attribute__((target("avx512f,avx512vl")))

#define LOGIC(a, b, c, table) \
    ((longs)_mm256_ternarylogic_epi64((__m256i)(a), (__m256i)(b), (__m256i)(c), table))
#define XOR3(a, b, c) LOGIC(a, b, c, 0x96)
#define CHI(a, b, c) LOGIC(a, b, c, 0xd2)

#include "hash/kernels/ymm_longs.h"

#include "hash/kernels/keccak_vector.h"

TARGET void hr_avx512_half_keccak(const hr_lanes *lanes, size_t count, hr_row *digests,
                                  size_t size) {
    keccak_lanes(lanes, count, digests, size);
}

#endif
