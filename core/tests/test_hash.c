#include "check.h"

enum { LENGTHS = 400 };

/* From Python's hashlib: the digests of the first 0 to 399 counting bytes, end to end. */
static const struct {
    hr_hash_id id;
    uint64_t fingerprint;
} HASHES[] = {
    {HR_SHA256, 0xcc55fae9d06c4f6a},
    {HR_SHA512, 0xbcffdea9e5b16e20},
    {HR_SHAKE128, 0x488695440333af6c},
    {HR_SHAKE256, 0x13a913ba667f704f},
};

static uint64_t hash_every_length(hr_hash_id id, size_t piece) {
    static uint8_t digests[LENGTHS * HR_MAX_DIGEST];
    size_t size = hr_hash_digest_size(id);
    for (size_t length = 0; length < LENGTHS; length++) {
        uint8_t *message = counting_bytes(length);
        hr_hash hash;
        hr_hash_init(&hash, id);
        for (size_t done = 0; done < length; done += piece) {
            hr_hash_update(&hash, message + done, hr_min(piece, length - done));
        }
        hr_hash_final(&hash, digests + length * size, size);
        free(message);
    }
    return fingerprint(digests, LENGTHS * size);
}

static void test_known_digests(void) {
    static const size_t PIECES[] = {1, 63, 190, LENGTHS};
    for (size_t i = 0; i < HR_COUNT(HASHES); i++) {
        for (size_t j = 0; j < HR_COUNT(PIECES); j++) {
            CHECK(hash_every_length(HASHES[i].id, PIECES[j]) == HASHES[i].fingerprint);
        }
    }
}

/* Exactly that many, so that a sanitizer sees any overrun. */
static hr_row *new_rows(size_t size) {
    hr_row *rows = aligned_alloc(sizeof *rows, HR_ROWS(size) * sizeof *rows);
    CHECK(rows != NULL);
    return rows;
}

/* Lane i holds up to three zeros, which puts its words out of line, and then bytes from i on. */
static void check_lanes(const hr_hash *prefix, size_t input_size, size_t count, size_t size) {
    size_t zeros = input_size % 4;
    uint8_t *inputs = counting_bytes(input_size + HR_LANES),
            *digests = counting_bytes(count * size);
    hr_row *rows = new_rows(hr_hash_padded_size(prefix, input_size));
    hr_row *values = new_rows(input_size), *out = new_rows(size);
    hr_lanes lanes;

    hr_lanes_init(&lanes, rows, prefix, input_size);
    for (size_t i = 0; i < HR_LANES; i++) {
        hr_rows_set(values, i, inputs + i, input_size - zeros);
    }
    hr_lanes_put(&lanes, zeros, values, input_size - zeros);
    hr_lanes_hash(&lanes, count, out, size);
    hr_rows_store(out, count, digests, size);
    for (size_t i = 0; i < count; i++) {
        uint8_t expected[HR_MAX_DIGEST];
        hr_hash hash = *prefix;
        hr_hash_update_number(&hash, 0, zeros);
        hr_hash_update(&hash, inputs + i, input_size - zeros);
        hr_hash_final(&hash, expected, size);
        CHECK(memcmp(digests + i * size, expected, size) == 0);
    }
    free(inputs);
    free(digests);
    free(rows);
    free(values);
    free(out);
}

static void test_lanes_match_single_messages(void) {
    static const size_t PREFIX_SIZES[] = {0, 23, 28, 64, 200};
    uint8_t *bytes = counting_bytes(200);
    for (size_t i = 0; i < HR_COUNT(HASHES); i++) {
        for (size_t j = 0; j < HR_COUNT(PREFIX_SIZES); j++) {
            hr_hash prefix;
            hr_hash_init(&prefix, HASHES[i].id);
            hr_hash_update(&prefix, bytes, PREFIX_SIZES[j]);
            for (size_t size = 4; size <= 192; size++) {
                size_t cut = size % 5 == 0 ? hr_hash_digest_size(prefix.id) : 16 + 8 * (size % 3);
                check_lanes(&prefix, size, 1 + (size + j) % HR_LANES, cut);
            }
        }
    }
    free(bytes);
}

/* The step bytes start near 255, so that they wrap round. */
static void check_walk(hr_hash_id id, size_t offset, size_t size, size_t count, uint32_t steps) {
    uint8_t messages[HR_LANES][32 + 32];
    hr_row rows[HR_SHORT_MESSAGE_ROWS], head[HR_ROWS(32)], values[HR_ROWS(32)];
    size_t zeros = offset % 4;
    hr_hash prefix;
    hr_lanes lanes;

    for (size_t i = 0; i < HR_LANES; i++) {
        for (size_t j = 0; j < sizeof messages[i]; j++) {
            messages[i][j] = j < zeros ? 0 : (uint8_t)(37 * i + 11 * j);
        }
        messages[i][offset - 1] = (uint8_t)(250 + i);
        hr_rows_set(head, i, messages[i] + zeros, offset - zeros);
        hr_rows_set(values, i, messages[i] + offset, size);
    }
    hr_hash_init(&prefix, id);
    hr_hash_update_number(&prefix, 7, id == HR_SHA256 ? 64 : 0);
    hr_lanes_init(&lanes, rows, &prefix, offset + size);
    hr_lanes_put(&lanes, zeros, head, offset - zeros);
    hr_lanes_walk(&lanes, count, offset, steps, values, size);
    for (size_t i = 0; i < count; i++) {
        uint8_t end[32];
        for (uint32_t step = 0; step < steps; step++, messages[i][offset - 1]++) {
            hr_hash hash = prefix;
            hr_hash_update(&hash, messages[i], offset + size);
            hr_hash_final(&hash, messages[i] + offset, size);
        }
        hr_rows_get(values, i, end, size);
        CHECK(memcmp(end, messages[i] + offset, size) == 0);
    }
}

static void test_walks_match_single_messages(void) {
    for (size_t offset = 21; offset <= 24; offset++) {
        for (size_t size = 16; size <= 32; size += 8) {
            for (uint32_t count = 1; count <= HR_LANES; count++) {
                check_walk(HR_SHA256, offset, size, count, count % 9);
                check_walk(HR_SHAKE256, offset, size, count, count % 3);
            }
        }
    }
}

int main(void) {
    on_each_kernel(test_known_digests);
    on_each_kernel(test_lanes_match_single_messages);
    on_each_kernel(test_walks_match_single_messages);
    CHECK(!hr_kernel_select("abacus"));
    for (size_t i = 0; hashroot_hash_kernel(i) != NULL; i++) {
        printf("tested %s\n", hashroot_hash_kernel(i));
    }
    return 0;
}
