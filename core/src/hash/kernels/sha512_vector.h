/* SHA-512 with one lane in each element of a vector. It needs what sha256_vector.h does, and the
 * vector type `longs` with load_longs and store_longs, which join and split two rows. */

#define ROTATE_64(x, bits) ((x) >> (bits) | (x) << (64 - (bits)))

HR_KERNEL_ROUNDS void sha512_compress(longs state[8], const hr_row *block, size_t first) {
    longs w[16];
    longs a = state[0], b = state[1], c = state[2], d = state[3];
    longs e = state[4], f = state[5], g = state[6], h = state[7];

    HR_UNROLLED for (size_t i = 0; i < 16; i++) {
        w[i] = load_longs(block + 2 * i, first);
    }
    for (size_t round = 0; round < 80; round += 16) {
        HR_UNROLLED for (size_t i = 0; i < 16; i++) {
            if (round > 0) {
                longs x = w[(i + 1) % 16], y = w[(i + 14) % 16];
                w[i] += XOR3(ROTATE_64(x, 1), ROTATE_64(x, 8), x >> 7) + w[(i + 9) % 16] +
                        XOR3(ROTATE_64(y, 19), ROTATE_64(y, 61), y >> 6);
            }
            longs t1 = h + (w[i] + hr_sha512_round_constants[round + i]) + CHOOSE(e, f, g) +
                       XOR3(ROTATE_64(e, 14), ROTATE_64(e, 18), ROTATE_64(e, 41));
            longs t2 =
                XOR3(ROTATE_64(a, 28), ROTATE_64(a, 34), ROTATE_64(a, 39)) + MAJORITY(a, b, c);
            h = g, g = f, f = e, e = d + t1;
            d = c, c = b, b = a, a = t1 + t2;
        }
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

HR_KERNEL_INLINE void sha512_lanes(const hr_lanes *lanes, size_t count, hr_row *digests,
                                   size_t size) {
    for (size_t first = 0; first < count; first += sizeof(longs) / 8) {
        longs state[8];
        HR_UNROLLED for (size_t i = 0; i < 8; i++) {
            state[i] = (longs){0} + lanes->prefix->state.sha512[i];
        }
        for (size_t row = 0; row < lanes->row_count; row += 32) {
            sha512_compress(state, lanes->rows + row, first);
        }
        HR_UNROLLED for (size_t i = 0; i < 8; i++) {
            if (8 * i < size) {
                store_longs(digests + 2 * i, first, state[i]);
            }
        }
    }
}
