#include "hash/kernel.h"

static void increment_byte(hr_row *rows, size_t offset) {
    uint32_t one = 1u << (24 - 8 * (offset % 4)), byte = 0xff * one;
    uint32_t *words = rows[offset / 4].lane;
    for (size_t i = 0; i < HR_LANES; i++) {
        words[i] = (words[i] & ~byte) | ((words[i] + one) & byte);
    }
}

void hr_lanes_walk(const hr_lanes *lanes, size_t count, size_t offset, uint32_t steps,
                   hr_row *values, size_t size) {
    hr_walk_function *at_once = hr_kernel_in_use()->sha256_walk;
    size_t start = lanes->prefix->pending_size + offset;
    if (lanes->prefix->id == HR_SHA256 && at_once != NULL &&
        at_once(lanes, count, start, steps, values, size)) {
        return;
    }
    for (; steps > 0; steps--) {
        hr_lanes_put(lanes, offset, values, size);
        hr_lanes_hash(lanes, count, values, size);
        increment_byte(lanes->rows, start - 1);
    }
}
