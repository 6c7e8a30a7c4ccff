/* Eight lanes of SHA-256, or four of SHA-512 or Keccak. */
#include "hash/kernels/cpu.h"

#ifdef HR_HAVE_AVX

#include <immintrin.h>

#include "hash/primitives.h"

#define TARGET __attribute__((target("avx2")))

#define XOR3(a, b, c) ((a) ^ ((b) ^ (c)))
#define CHOOSE(e, f, g) ((g) ^ ((e) & ((f) ^ (g))))
#define MAJORITY(a, b, c) ((b) ^ (((a) ^ (b)) & ((b) ^ (c))))
#define CHI(a, b, c) ((a) ^ (~(b) & (c)))

typedef uint32_t words __attribute__((vector_size(32)));

#include "hash/kernels/ymm_longs.h"

#include "hash/kernels/keccak_vector.h"
#include "hash/kernels/sha256_vector.h"
#include "hash/kernels/sha512_vector.h"

TARGET void hr_avx2_sha256(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    sha256_lanes(lanes, count, digests, size);
}

TARGET void hr_avx2_sha512(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    sha512_lanes(lanes, count, digests, size);
}

TARGET void hr_avx2_keccak(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    keccak_lanes(lanes, count, digests, size);
}

#endif
