/* SHA-256 with one lane in each element of a vector. The file that includes this defines TARGET,
 * the vector type `words`, and XOR3, CHOOSE and MAJORITY for any vector of that width. */

#define ROTATE_32(x, bits) ((x) >> (bits) | (x) << (32 - (bits)))

HR_KERNEL_INLINE words load_words(const hr_row *row, size_t first) {
    words loaded;
    memcpy(&loaded, row->lane + first, sizeof loaded);
    return loaded;
}

HR_KERNEL_ROUNDS void sha256_compress(words state[8], words w[16]) {
    words a = state[0], b = state[1], c = state[2], d = state[3];
    words e = state[4], f = state[5], g = state[6], h = state[7];

    HR_UNROLLED for (size_t round = 0; round < 64; round += 16) {
        HR_UNROLLED for (size_t i = 0; i < 16; i++) {
            if (round > 0) {
                words x = w[(i + 1) % 16], y = w[(i + 14) % 16];
                w[i] += XOR3(ROTATE_32(x, 7), ROTATE_32(x, 18), x >> 3) + w[(i + 9) % 16] +
                        XOR3(ROTATE_32(y, 17), ROTATE_32(y, 19), y >> 10);
            }
            words t1 = h + (w[i] + hr_sha256_round_constants[round + i]) + CHOOSE(e, f, g) +
                       XOR3(ROTATE_32(e, 6), ROTATE_32(e, 11), ROTATE_32(e, 25));
            words t2 =
                XOR3(ROTATE_32(a, 2), ROTATE_32(a, 13), ROTATE_32(a, 22)) + MAJORITY(a, b, c);
            h = g, g = f, f = e, e = d + t1;
            d = c, c = b, b = a, a = t1 + t2;
        }
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

HR_KERNEL_INLINE void sha256_lanes(const hr_lanes *lanes, size_t count, hr_row *digests,
                                   size_t size) {
    for (size_t first = 0; first < count; first += sizeof(words) / 4) {
        words state[8];
        HR_UNROLLED for (size_t i = 0; i < 8; i++) {
            state[i] = (words){0} + lanes->prefix->state.sha256[i];
        }
        for (size_t row = 0; row < lanes->row_count; row += 16) {
            words w[16];
            HR_UNROLLED for (size_t i = 0; i < 16; i++) {
                w[i] = load_words(&lanes->rows[row + i], first);
            }
            sha256_compress(state, w);
        }
        HR_UNROLLED for (size_t i = 0; i < 8; i++) {
            words word = state[i];
            if (i < HR_ROWS(size)) {
                memcpy(digests[i].lane + first, &word, sizeof word);
            }
        }
    }
}
