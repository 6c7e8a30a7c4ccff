/* SHA-256 on the SHA2 instructions of ARMv8, with two lanes interleaved to hide their latency. */
#include "hash/kernels/cpu.h"

#ifdef HR_HAVE_ARM_SHA2

#include <arm_neon.h>

#include "hash/primitives.h"

#ifdef __clang__
#define TARGET __attribute__((target("sha2")))
#else
#define TARGET __attribute__((target("+crypto")))
#endif

enum { STREAMS = 2 };

typedef struct {
    uint32x4_t abcd, efgh;
} packed_state;

HR_KERNEL_INLINE void compress(packed_state *states, uint32x4_t w[][4], size_t streams) {
    packed_state work[STREAMS];
    HR_UNROLLED for (size_t s = 0; s < streams; s++) {
        work[s] = states[s];
    }
    HR_UNROLLED for (size_t i = 0; i < 16; i++) {
        HR_UNROLLED for (size_t s = 0; s < streams; s++) {
            if (i >= 4) {
                w[s][i % 4] = vsha256su1q_u32(vsha256su0q_u32(w[s][i % 4], w[s][(i + 1) % 4]),
                                              w[s][(i + 2) % 4], w[s][(i + 3) % 4]);
            }
            uint32x4_t input = vaddq_u32(w[s][i % 4], vld1q_u32(hr_sha256_round_constants + 4 * i));
            work[s] = (packed_state){vsha256hq_u32(work[s].abcd, work[s].efgh, input),
                                     vsha256h2q_u32(work[s].efgh, work[s].abcd, input)};
        }
    }
    HR_UNROLLED for (size_t s = 0; s < streams; s++) {
        states[s].abcd = vaddq_u32(states[s].abcd, work[s].abcd);
        states[s].efgh = vaddq_u32(states[s].efgh, work[s].efgh);
    }
}

TARGET void hr_arm_sha2_blocks(uint32_t state[8], const uint8_t *blocks, size_t count) {
    packed_state packed = {vld1q_u32(state), vld1q_u32(state + 4)};
    for (; count > 0; count--, blocks += 64) {
        uint32x4_t w[1][4];
        HR_UNROLLED for (size_t i = 0; i < 4; i++) {
            w[0][i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(blocks + 16 * i)));
        }
        compress(&packed, w, 1);
    }
    vst1q_u32(state, packed.abcd);
    vst1q_u32(state + 4, packed.efgh);
}

/* Two neighbouring lanes of two rows. */
HR_KERNEL_INLINE uint32x4_t load_square(const hr_row rows[2], size_t first) {
    return vcombine_u32(vld1_u32(rows[0].lane + first), vld1_u32(rows[1].lane + first));
}

HR_KERNEL_INLINE void store_square(hr_row rows[2], size_t first, uint32x4_t square) {
    vst1_u32(rows[0].lane + first, vget_low_u32(square));
    vst1_u32(rows[1].lane + first, vget_high_u32(square));
}

TARGET void hr_arm_sha2_lanes(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    const uint32_t *state = lanes->prefix->state.sha256;
    packed_state start = {vld1q_u32(state), vld1q_u32(state + 4)};
    for (size_t first = 0; first < count; first += STREAMS) {
        packed_state states[STREAMS] = {start, start};
        for (size_t row = 0; row < lanes->row_count; row += 16) {
            uint32x4_t w[STREAMS][4];
            HR_UNROLLED for (size_t i = 0; i < 4; i++) {
                uint32x4_t low = load_square(lanes->rows + row + 4 * i, first);
                uint32x4_t high = load_square(lanes->rows + row + 4 * i + 2, first);
                w[0][i] = vuzp1q_u32(low, high);
                w[1][i] = vuzp2q_u32(low, high);
            }
            compress(states, w, STREAMS);
        }
        store_square(digests, first, vzip1q_u32(states[0].abcd, states[1].abcd));
        store_square(digests + 2, first, vzip2q_u32(states[0].abcd, states[1].abcd));
        if (size > 16) {
            store_square(digests + 4, first, vzip1q_u32(states[0].efgh, states[1].efgh));
        }
        if (size > 24) {
            store_square(digests + 6, first, vzip2q_u32(states[0].efgh, states[1].efgh));
        }
    }
}

#endif
