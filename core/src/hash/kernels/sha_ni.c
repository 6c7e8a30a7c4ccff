/* SHA-256 on the x86 SHA extensions.
 *
 * Each round waits for the one before, so a single message leaves the unit idle much of the time.
 * Interleaving independent streams fills those gaps.
 */
#include "hash/kernels/cpu.h"

#ifdef HR_HAVE_SHA_NI

#include <immintrin.h>

#include "hash/primitives.h"

#define TARGET __attribute__((target("sha,sse4.1")))

enum { STREAMS = 2 };

/* The instructions keep the eight state words in this order, highest element first. */
typedef struct {
    __m128i abef, cdgh;
} packed_state;

HR_KERNEL_INLINE __m128i load(const void *in) {
    return _mm_loadu_si128(in);
}

HR_KERNEL_INLINE __m128i swap_bytes(__m128i words) {
    return _mm_shuffle_epi8(words,
                            _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3));
}

HR_KERNEL_INLINE __m128i reverse_words(__m128i words) {
    return _mm_shuffle_epi32(words, _MM_SHUFFLE(0, 1, 2, 3));
}

HR_KERNEL_INLINE packed_state pack(const uint32_t state[8]) {
    __m128i abcd = reverse_words(load(state)), efgh = reverse_words(load(state + 4));
    return (packed_state){_mm_unpackhi_epi64(efgh, abcd), _mm_unpacklo_epi64(efgh, abcd)};
}

HR_KERNEL_INLINE __m128i first_half(packed_state state) {
    return reverse_words(_mm_unpackhi_epi64(state.cdgh, state.abef));
}

HR_KERNEL_INLINE __m128i second_half(packed_state state) {
    return reverse_words(_mm_unpacklo_epi64(state.cdgh, state.abef));
}

/* Four more words of the message schedule, from the last sixteen. w[i % 4] holds the oldest. */
HR_KERNEL_INLINE __m128i extend_schedule(const __m128i w[4], size_t i) {
    __m128i sum = _mm_sha256msg1_epu32(w[i % 4], w[(i + 1) % 4]);
    sum = _mm_add_epi32(sum, _mm_alignr_epi8(w[(i + 3) % 4], w[(i + 2) % 4], 4));
    return _mm_sha256msg2_epu32(sum, w[(i + 3) % 4]);
}

HR_KERNEL_INLINE void compress(packed_state *states, __m128i w[][4], size_t streams) {
    packed_state work[STREAMS];

    HR_UNROLLED for (size_t s = 0; s < streams; s++) {
        work[s] = states[s];
    }
    HR_UNROLLED for (size_t i = 0; i < 16; i++) {
        HR_UNROLLED for (size_t s = 0; s < streams; s++) {
            if (i >= 4) {
                w[s][i % 4] = extend_schedule(w[s], i);
            }
            __m128i input = _mm_add_epi32(w[s][i % 4], load(hr_sha256_round_constants + 4 * i));
            work[s].cdgh = _mm_sha256rnds2_epu32(work[s].cdgh, work[s].abef, input);
            input = _mm_unpackhi_epi64(input, input);
            work[s].abef = _mm_sha256rnds2_epu32(work[s].abef, work[s].cdgh, input);
        }
    }
    HR_UNROLLED for (size_t s = 0; s < streams; s++) {
        states[s].abef = _mm_add_epi32(states[s].abef, work[s].abef);
        states[s].cdgh = _mm_add_epi32(states[s].cdgh, work[s].cdgh);
    }
}

TARGET void hr_sha_ni_blocks(uint32_t state[8], const uint8_t *blocks, size_t count) {
    packed_state packed = pack(state);
    for (; count > 0; count--, blocks += 64) {
        __m128i w[1][4];
        HR_UNROLLED for (size_t i = 0; i < 4; i++) {
            w[0][i] = swap_bytes(load(blocks + 16 * i));
        }
        compress(&packed, w, 1);
    }
    _mm_storeu_si128((void *)state, first_half(packed));
    _mm_storeu_si128((void *)(state + 4), second_half(packed));
}

#ifdef HR_HAVE_AVX

/* Two rows of one lane, then of its neighbour. */
HR_KERNEL_INLINE __m128i load_square(const hr_row rows[2], size_t first) {
    return _mm_unpacklo_epi32(_mm_loadl_epi64((const void *)(rows[0].lane + first)),
                              _mm_loadl_epi64((const void *)(rows[1].lane + first)));
}

/* Two lanes of the second row, then of the first. */
HR_KERNEL_INLINE void store_square(hr_row rows[2], size_t first, __m128i square) {
    _mm_storel_epi64((void *)(rows[0].lane + first), _mm_unpackhi_epi64(square, square));
    _mm_storel_epi64((void *)(rows[1].lane + first), square);
}

TARGET void hr_sha_ni_lanes(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    packed_state start = pack(lanes->prefix->state.sha256);
    for (size_t first = 0; first < count; first += STREAMS) {
        packed_state states[STREAMS] = {start, start};
        for (size_t row = 0; row < lanes->row_count; row += 16) {
            __m128i w[STREAMS][4];
            HR_UNROLLED for (size_t i = 0; i < 4; i++) {
                __m128i low = load_square(lanes->rows + row + 4 * i, first);
                __m128i high = load_square(lanes->rows + row + 4 * i + 2, first);
                w[0][i] = _mm_unpacklo_epi64(low, high);
                w[1][i] = _mm_unpackhi_epi64(low, high);
            }
            compress(states, w, STREAMS);
        }
        store_square(digests, first, _mm_unpackhi_epi32(states[0].abef, states[1].abef));
        store_square(digests + 2, first, _mm_unpackhi_epi32(states[0].cdgh, states[1].cdgh));
        if (size > 16) {
            store_square(digests + 4, first, _mm_unpacklo_epi32(states[0].abef, states[1].abef));
        }
        if (size > 24) {
            store_square(digests + 6, first, _mm_unpacklo_epi32(states[0].cdgh, states[1].cdgh));
        }
    }
}

HR_KERNEL_INLINE void store_digest(uint8_t *out, packed_state state, size_t size) {
    _mm_storeu_si128((void *)out, swap_bytes(first_half(state)));
    if (size == 32) {
        _mm_storeu_si128((void *)(out + 16), swap_bytes(second_half(state)));
    } else if (size == 24) {
        _mm_storel_epi64((void *)(out + 16), swap_bytes(second_half(state)));
    }
}

/* These instructions want each message in one piece, so a walk that is long enough to repay it
 * turns the rows into plain blocks once, and has each digest land in its own block. */
TARGET bool hr_sha_ni_walk(const hr_lanes *lanes, size_t count, size_t start, uint32_t steps,
                           hr_row *values, size_t size) {
    enum { SHORTEST_WALK = 4 };
    if (steps < SHORTEST_WALK || lanes->row_count != 16) {
        return false;
    }
    packed_state initial = pack(lanes->prefix->state.sha256);
    _Alignas(64) uint8_t blocks[HR_LANES][64];

    for (size_t first = 0; first < count; first += STREAMS) {
        HR_UNROLLED for (size_t i = 0; i < 4; i++) {
            __m128i low = load_square(lanes->rows + 4 * i, first);
            __m128i high = load_square(lanes->rows + 4 * i + 2, first);
            _mm_storeu_si128((void *)(blocks[first] + 16 * i),
                             swap_bytes(_mm_unpacklo_epi64(low, high)));
            _mm_storeu_si128((void *)(blocks[first + 1] + 16 * i),
                             swap_bytes(_mm_unpackhi_epi64(low, high)));
        }
    }
    for (size_t lane = 0; lane < count; lane++) {
        hr_rows_get(values, lane, blocks[lane] + start, size);
    }
    for (; steps > 0; steps--) {
        for (size_t first = 0; first < count; first += STREAMS) {
            packed_state states[STREAMS] = {initial, initial};
            __m128i w[STREAMS][4];
            HR_UNROLLED for (size_t i = 0; i < 4 * STREAMS; i++) {
                w[i / 4][i % 4] = swap_bytes(load(blocks[first + i / 4] + 16 * (i % 4)));
            }
            compress(states, w, STREAMS);
            HR_UNROLLED for (size_t s = 0; s < STREAMS; s++) {
                blocks[first + s][start - 1]++;
                store_digest(blocks[first + s] + start, states[s], size);
            }
        }
    }
    for (size_t lane = 0; lane < count; lane++) {
        hr_rows_set(values, lane, blocks[lane] + start, size);
    }
    return true;
}

#endif
#endif
