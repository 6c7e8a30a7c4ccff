#include "hash/lanes.h"

#include "hash/kernel.h"

static void set_bits(hr_row *rows, size_t offset, uint32_t byte) {
    hr_row *row = &rows[offset / 4];
    hr_row_fill(row, row->lane[0] | byte << (24 - 8 * (offset % 4)));
}

void hr_lanes_init(hr_lanes *lanes, hr_row *rows, const hr_hash *prefix, size_t size) {
    size_t pending = prefix->pending_size, padded = hr_hash_padded_size(prefix, size);
    *lanes = (hr_lanes){prefix, rows, HR_ROWS(padded)};

    memset(rows, 0, lanes->row_count * sizeof *rows);
    hr_rows_fill(rows, prefix->pending, pending - pending % 4);
    for (size_t i = pending - pending % 4; i < pending; i++) {
        set_bits(rows, i, prefix->pending[i]);
    }
    if (hr_hash_is_sha2(prefix->id)) {
        uint64_t bits = 8 * (prefix->length + size);
        set_bits(rows, pending + size, 0x80);
        hr_row_fill(&rows[lanes->row_count - 2], (uint32_t)(bits >> 32));
        hr_row_fill(&rows[lanes->row_count - 1], (uint32_t)bits);
    } else {
        set_bits(rows, pending + size, 0x1f);
        set_bits(rows, padded - 1, 0x80);
    }
}

/* Each word straddles two rows. `shift` is 8, 16 or 24. */
static void put_shifted(hr_row *restrict rows, const hr_row *restrict values, size_t count,
                        uint32_t shift) {
    uint32_t low = UINT32_MAX >> shift, rest = 32 - shift;
    for (size_t i = 0; i < HR_LANES; i++) {
        rows[0].lane[i] = (rows[0].lane[i] & ~low) | values[0].lane[i] >> shift;
    }
    for (size_t row = 1; row < count; row++) {
        HR_VECTORIZED for (size_t i = 0; i < HR_LANES; i++) {
            rows[row].lane[i] = values[row - 1].lane[i] << rest | values[row].lane[i] >> shift;
        }
    }
    for (size_t i = 0; i < HR_LANES; i++) {
        rows[count].lane[i] = values[count - 1].lane[i] << rest | (rows[count].lane[i] & low);
    }
}

void hr_lanes_put(const hr_lanes *lanes, size_t offset, const hr_row *values, size_t size) {
    size_t start = lanes->prefix->pending_size + offset;
    if (start % 4 == 0) {
        memcpy(lanes->rows + start / 4, values, HR_ROWS(size) * sizeof *values);
    } else {
        put_shifted(lanes->rows + start / 4, values, HR_ROWS(size), 8 * (uint32_t)(start % 4));
    }
}

static HR_NOINLINE void hash_one_by_one(const hr_lanes *lanes, size_t count, hr_row *digests,
                                        size_t size) {
    hr_hash_id id = lanes->prefix->id;
    size_t block_size = hr_hash_block_size(id);
    for (size_t lane = 0; lane < count; lane++) {
        hr_hash_state state = lanes->prefix->state;
        uint8_t bytes[HR_MAX_BLOCK];
        for (size_t row = 0; row < lanes->row_count; row += HR_ROWS(block_size)) {
            hr_rows_get(lanes->rows + row, lane, bytes, block_size);
            hr_hash_absorb(id, &state, bytes, block_size);
        }
        hr_hash_squeeze(id, &state, bytes, size);
        hr_rows_set(digests, lane, bytes, size);
    }
}

void hr_lanes_hash(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    const hr_kernel *kernel = hr_kernel_in_use();
    hr_hash_id id = lanes->prefix->id;
    hr_lanes_function *at_once = id == HR_SHA256   ? kernel->sha256_lanes
                                 : id == HR_SHA512 ? kernel->sha512_lanes
                                                   : kernel->keccak_lanes;
    (at_once != NULL ? at_once : hash_one_by_one)(lanes, count, digests, size);
}
