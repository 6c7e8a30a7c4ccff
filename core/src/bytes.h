/* Byte order and other small tools. */
#ifndef HR_BYTES_H
#define HR_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "compiler.h"

#define HR_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t hr_min(size_t a, size_t b) {
    return a < b ? a : b;
}

/* `count` is at most 32. */
static inline uint32_t hr_low_bits(uint64_t value, uint32_t count) {
    return (uint32_t)(value & (((uint64_t)1 << count) - 1));
}

static inline uint32_t hr_load_be32(const uint8_t *in) {
    return (uint32_t)in[0] << 24 | (uint32_t)in[1] << 16 | (uint32_t)in[2] << 8 | in[3];
}

static inline uint64_t hr_load_be64(const uint8_t *in) {
    return (uint64_t)hr_load_be32(in) << 32 | hr_load_be32(in + 4);
}

/* `size` is at most 8. */
static inline uint64_t hr_load_be(const uint8_t *in, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | in[i];
    }
    return value;
}

static inline uint32_t hr_load_le32(const uint8_t *in) {
    return (uint32_t)in[3] << 24 | (uint32_t)in[2] << 16 | (uint32_t)in[1] << 8 | in[0];
}

static inline uint64_t hr_load_le64(const uint8_t *in) {
    return (uint64_t)hr_load_le32(in + 4) << 32 | hr_load_le32(in);
}

static inline void hr_store_be32(uint8_t *out, uint32_t value) {
    const uint8_t bytes[] = {(uint8_t)(value >> 24), (uint8_t)(value >> 16), (uint8_t)(value >> 8),
                             (uint8_t)value};
    memcpy(out, bytes, sizeof bytes);
}

static inline void hr_store_be64(uint8_t *out, uint64_t value) {
    hr_store_be32(out, (uint32_t)(value >> 32));
    hr_store_be32(out + 4, (uint32_t)value);
}

static inline void hr_store_be(uint8_t *out, uint64_t value, size_t size) {
    for (; size > 0; value >>= 8) {
        out[--size] = (uint8_t)value;
    }
}

static inline void hr_store_le64(uint8_t *out, uint64_t value) {
    HR_UNROLLED for (size_t i = 0; i < 8; i++) {
        out[i] = (uint8_t)(value >> 8 * i);
    }
}

/* Takes the same time wherever the two differ. */
static inline bool hr_equal(const uint8_t *a, const uint8_t *b, size_t size) {
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < size; i++) {
        difference = (uint8_t)(difference | (a[i] ^ b[i]));
    }
    return difference == 0;
}

#endif
