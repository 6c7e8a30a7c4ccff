/* Values side by side, one to a lane. Row i holds the i-th big-endian word of every value, which
 * is how vector registers want them, so one hash's result feeds the next without transposing. */
#ifndef HR_HASH_ROWS_H
#define HR_HASH_ROWS_H

#include "bytes.h"

/* 16, or 1 to take little stack and leave out the vector kernels. Both give the same bytes. */
#ifndef HR_LANES
#define HR_LANES 16
#endif

#define HR_ROWS(bytes) ((bytes) / 4)

typedef struct {
    _Alignas(4 * HR_LANES) uint32_t lane[HR_LANES];
} hr_row;

/* Lane i gets first + i * stride. */
static inline void hr_row_count(hr_row *row, uint32_t first, uint32_t stride) {
    for (uint32_t i = 0; i < HR_LANES; i++) {
        row->lane[i] = first + i * stride;
    }
}

static inline void hr_row_fill(hr_row *row, uint32_t word) {
    hr_row_count(row, word, 0);
}

static inline void hr_row_add(hr_row *row, uint32_t amount) {
    for (size_t i = 0; i < HR_LANES; i++) {
        row->lane[i] += amount;
    }
}

/* From here on, `size` is that of one lane's value in bytes, and a multiple of 4. */

static inline void hr_rows_xor(hr_row *restrict rows, const hr_row *restrict masks, size_t size) {
    for (size_t row = 0; row < HR_ROWS(size); row++) {
        for (size_t i = 0; i < HR_LANES; i++) {
            rows[row].lane[i] ^= masks[row].lane[i];
        }
    }
}

/* Gives every lane the same value. */
static inline void hr_rows_fill(hr_row *rows, const uint8_t *value, size_t size) {
    for (size_t row = 0; row < HR_ROWS(size); row++) {
        hr_row_fill(&rows[row], hr_load_be32(value + 4 * row));
    }
}

static inline void hr_rows_set(hr_row *rows, size_t lane, const uint8_t *value, size_t size) {
    for (size_t row = 0; row < HR_ROWS(size); row++) {
        rows[row].lane[lane] = hr_load_be32(value + 4 * row);
    }
}

static inline void hr_rows_get(const hr_row *rows, size_t lane, uint8_t *value, size_t size) {
    for (size_t row = 0; row < HR_ROWS(size); row++) {
        hr_store_be32(value + 4 * row, rows[row].lane[lane]);
    }
}

/* Takes `count` values that lie end to end, and clears the other lanes. */
void hr_rows_load(hr_row *rows, size_t count, const uint8_t *values, size_t size);

/* Lays the first `count` values end to end. */
void hr_rows_store(const hr_row *rows, size_t count, uint8_t *values, size_t size);

#endif
