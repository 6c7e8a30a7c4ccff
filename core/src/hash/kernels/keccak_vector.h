/* SHAKE with one lane in each element of a vector. The file that includes this defines TARGET,
 * XOR3, CHI, and the vector type `longs` with load_longs, store_longs and swap_bytes. */

HR_KERNEL_ROUNDS longs rotate_left(longs x, unsigned bits) {
    return bits == 0 ? x : x << bits | x >> (64 - bits);
}

/* Word (x, y) is at x + 5y. */
HR_KERNEL_ROUNDS void keccak_round(longs out[25], const longs in[25], uint64_t constant) {
    longs parity[5], rotated[5], row[5];
    HR_UNROLLED for (size_t x = 0; x < 5; x++) {
        parity[x] = XOR3(XOR3(in[x], in[x + 5], in[x + 10]), in[x + 15], in[x + 20]);
        rotated[x] = rotate_left(parity[x], 1);
    }
    HR_UNROLLED for (size_t y = 0; y < 5; y++) {
        HR_UNROLLED for (size_t x = 0; x < 5; x++) {
            size_t column = (x + 3 * y) % 5; /* Pi brings (column, x) to (x, y). */
            longs mixed =
                XOR3(in[column + 5 * x], parity[(column + 4) % 5], rotated[(column + 1) % 5]);
            row[x] = rotate_left(mixed, HR_KECCAK_ROTATIONS[x][column]);
        }
        HR_UNROLLED for (size_t x = 0; x < 5; x++) {
            out[x + 5 * y] = CHI(row[x], row[(x + 1) % 5], row[(x + 2) % 5]);
        }
    }
    out[0] ^= constant;
}

HR_KERNEL_INLINE void keccak_lanes(const hr_lanes *lanes, size_t count, hr_row *digests,
                                   size_t size) {
    size_t rate = hr_hash_block_size(lanes->prefix->id);
    for (size_t first = 0; first < count; first += sizeof(longs) / 8) {
        longs state[25], between[25];
        HR_UNROLLED for (size_t i = 0; i < 25; i++) {
            state[i] = (longs){0} + lanes->prefix->state.keccak[i];
        }
        for (size_t row = 0; row < lanes->row_count; row += HR_ROWS(rate)) {
            HR_UNROLLED for (size_t i = 0; i < HR_MAX_BLOCK / 8; i++) {
                if (8 * i < rate) {
                    state[i] ^= swap_bytes(load_longs(lanes->rows + row + 2 * i, first));
                }
            }
            for (size_t round = 0; round < 24; round += 2) {
                keccak_round(between, state, hr_keccak_round_constants[round]);
                keccak_round(state, between, hr_keccak_round_constants[round + 1]);
            }
        }
        HR_UNROLLED for (size_t i = 0; i < HR_MAX_DIGEST / 8; i++) {
            if (8 * i < size) {
                store_longs(digests + 2 * i, first, swap_bytes(state[i]));
            }
        }
    }
}
