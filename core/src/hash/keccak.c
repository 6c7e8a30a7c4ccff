#include "bytes.h"
#include "compiler.h"
#include "hash/primitives.h"

const uint64_t hr_keccak_round_constants[24] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

static inline uint64_t rotate(uint64_t x, unsigned bits) {
    return x << bits | x >> (-bits & 63);
}

/* Word (x, y) is at x + 5y. Unrolling turns every index and rotation into a constant. */
static void apply_round(uint64_t *restrict out, const uint64_t *restrict in, uint64_t constant) {
    uint64_t parity[5], theta[5];
    HR_UNROLLED for (size_t x = 0; x < 5; x++) {
        parity[x] = in[x] ^ in[x + 5] ^ in[x + 10] ^ in[x + 15] ^ in[x + 20];
    }
    HR_UNROLLED for (size_t x = 0; x < 5; x++) {
        theta[x] = parity[(x + 4) % 5] ^ rotate(parity[(x + 1) % 5], 1);
    }
    HR_UNROLLED for (size_t y = 0; y < 5; y++) {
        uint64_t row[5];
        HR_UNROLLED for (size_t x = 0; x < 5; x++) {
            size_t column = (x + 3 * y) % 5; /* Pi brings (column, x) to (x, y). */
            row[x] = rotate(in[column + 5 * x] ^ theta[column], HR_KECCAK_ROTATIONS[x][column]);
        }
        HR_UNROLLED for (size_t x = 0; x < 5; x++) {
            out[x + 5 * y] = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
        }
    }
    out[0] ^= constant;
}

void hr_keccak_blocks(uint64_t state[25], size_t rate, const uint8_t *blocks, size_t count) {
    for (; count > 0; count--, blocks += rate) {
        for (size_t i = 0; i < rate / 8; i++) {
            state[i] ^= hr_load_le64(blocks + 8 * i);
        }
        for (size_t round = 0; round < 24; round += 2) {
            uint64_t between[25];
            apply_round(between, state, hr_keccak_round_constants[round]);
            apply_round(state, between, hr_keccak_round_constants[round + 1]);
        }
    }
}
