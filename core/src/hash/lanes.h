/* Many messages at once, all of one length and with one prefix.
 *
 * The prefix is hashed once and the lanes are padded once. Between runs a scheme rewrites only the
 * rows that change, and it can aim one run's digests straight at the next run's input.
 */
#ifndef HR_HASH_LANES_H
#define HR_HASH_LANES_H

#include "hash/hash.h"
#include "hash/rows.h"

/* Enough for any chain step or tree node. That of XMSS-SHA2_*_512 pads to three SHA-512 blocks. */
enum { HR_SHORT_MESSAGE_ROWS = HR_ROWS(3 * 128) };

typedef struct {
    const hr_hash *prefix;
    hr_row *rows; /* the prefix's pending bytes, the lanes' own bytes and the padding */
    size_t row_count;
} hr_lanes;

/* Sets up lanes in `rows` for `size` bytes each after the prefix, at first all zero. */
void hr_lanes_init(hr_lanes *lanes, hr_row *rows, const hr_hash *prefix, size_t size);

/* The lanes' own bytes, if the prefix ends on a whole word. */
static inline hr_row *hr_lanes_input(const hr_lanes *lanes) {
    return lanes->rows + HR_ROWS(lanes->prefix->pending_size);
}

/* Writes each lane's value at any offset in its own bytes. */
void hr_lanes_put(const hr_lanes *lanes, size_t offset, const hr_row *values, size_t size);

/* Hashes the first `count` lanes, and cuts the digests to `size` bytes (16, 24, 32 or 64).
 * `digests` may lie in the input. Its other lanes are left with no meaning. */
void hr_lanes_hash(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size);

/* Walks hash chains whose messages end in a step byte and then, at `offset`, the value. Each step
 * puts `values` there, hashes into `values`, and adds 1 to the byte modulo 256. The lanes must be
 * set up afresh afterwards. */
void hr_lanes_walk(const hr_lanes *lanes, size_t count, size_t offset, uint32_t steps,
                   hr_row *values, size_t size);

#endif
