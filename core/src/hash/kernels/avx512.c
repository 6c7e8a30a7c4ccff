/* Sixteen lanes of SHA-256, or eight of SHA-512 or Keccak. */
#include "hash/kernels/cpu.h"

#ifdef HR_HAVE_AVX

#include <immintrin.h>

#include "hash/primitives.h"

#define TARGET __attribute__((target("avx512f,avx512bw")))

/* Any function of three bits is one instruction, given its truth table. */
#define LOGIC(a, b, c, table) \
    ((__typeof__(a))_mm512_ternarylogic_epi32((__m512i)(a), (__m512i)(b), (__m512i)(c), table))
#define XOR3(a, b, c) LOGIC(a, b, c, 0x96)
#define CHOOSE(e, f, g) LOGIC(e, f, g, 0xca)
#define MAJORITY(a, b, c) LOGIC(a, b, c, 0xe8)
#define CHI(a, b, c) LOGIC(a, b, c, 0xd2)

typedef uint32_t words __attribute__((vector_size(64)));
typedef uint64_t longs __attribute__((vector_size(64)));

HR_KERNEL_INLINE longs widen(const uint32_t *in) {
    return (longs)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)in));
}

HR_KERNEL_INLINE void narrow(uint32_t *out, longs x) {
    _mm256_storeu_si256((void *)out, _mm512_cvtepi64_epi32((__m512i)x));
}

/* The first of two rows holds the high halves. */
HR_KERNEL_INLINE longs load_longs(const hr_row rows[2], size_t first) {
    return widen(rows[0].lane + first) << 32 | widen(rows[1].lane + first);
}

HR_KERNEL_INLINE void store_longs(hr_row rows[2], size_t first, longs x) {
    narrow(rows[0].lane + first, x >> 32);
    narrow(rows[1].lane + first, x);
}

HR_KERNEL_INLINE longs swap_bytes(longs x) {
    __m128i order = _mm_set_epi64x(0x08090a0b0c0d0e0f, 0x0001020304050607);
    return (longs)_mm512_shuffle_epi8((__m512i)x, _mm512_broadcast_i32x4(order));
}

#include "hash/kernels/keccak_vector.h"
#include "hash/kernels/sha256_vector.h"
#include "hash/kernels/sha512_vector.h"

TARGET void hr_avx512_sha256(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    sha256_lanes(lanes, count, digests, size);
}

TARGET void hr_avx512_sha512(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    sha512_lanes(lanes, count, digests, size);
}

TARGET void hr_avx512_keccak(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    keccak_lanes(lanes, count, digests, size);
}

/* The value stays in registers from step to step. With `start` and `size` constant, the compiler
 * drops the padding's zeros from the schedule, and does the rounds before the step byte only once.
 * The value starts inside a word, the step byte's, and the message has one block. */
HR_KERNEL_INLINE void walk(const hr_lanes *lanes, size_t start, uint32_t steps, hr_row *values,
                           size_t size) {
    const size_t first = start / 4, count = HR_ROWS(size);
    const uint32_t shift = 8 * (start % 4), rest = 32 - shift, one = 1u << rest, byte = 0xff * one;
    words fixed[16], initial[8], state[8];

    HR_UNROLLED for (size_t i = 0; i < 16; i++) {
        fixed[i] = i <= first || i >= 14 ? load_words(&lanes->rows[i], 0) : (words){0};
    }
    HR_UNROLLED for (size_t i = 0; i < 8; i++) {
        initial[i] = (words){0} + lanes->prefix->state.sha256[i];
        state[i] = i < count ? load_words(&values[i], 0) : (words){0};
    }
    for (words step = fixed[first]; steps > 0; steps--, step += one) {
        words w[16];
        HR_UNROLLED for (size_t i = 0; i < 16; i++) {
            w[i] = fixed[i];
        }
        w[first] = (fixed[first] & -(one << 8)) | (step & byte) | state[0] >> shift;
        HR_UNROLLED for (size_t i = 1; i < count; i++) {
            w[first + i] = state[i - 1] << rest | state[i] >> shift;
        }
        w[first + count] = state[count - 1] << rest | 0x80000000 >> shift;
        HR_UNROLLED for (size_t i = 0; i < 8; i++) {
            state[i] = initial[i];
        }
        sha256_compress(state, w);
    }
    HR_UNROLLED for (size_t i = 0; i < count; i++) {
        words word = state[i];
        memcpy(&values[i], &word, sizeof word);
    }
}

/* Where the value lies in a chain step of each scheme. */
enum { SLH_DSA_START = 22, LMS_START = 23 };

TARGET bool hr_avx512_walk(const hr_lanes *lanes, size_t count, size_t start, uint32_t steps,
                           hr_row *values, size_t size) {
    (void)count;
    if (start == SLH_DSA_START && size == 16) {
        walk(lanes, SLH_DSA_START, steps, values, 16);
    } else if (start == SLH_DSA_START && size == 24) {
        walk(lanes, SLH_DSA_START, steps, values, 24);
    } else if (start == SLH_DSA_START && size == 32) {
        walk(lanes, SLH_DSA_START, steps, values, 32);
    } else if (start == LMS_START && size == 24) {
        walk(lanes, LMS_START, steps, values, 24);
    } else if (start == LMS_START && size == 32) {
        walk(lanes, LMS_START, steps, values, 32);
    } else {
        return false;
    }
    return true;
}

#endif
