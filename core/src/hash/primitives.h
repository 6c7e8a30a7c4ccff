/* The block functions of SHA-2 (FIPS 180-4) and SHA-3 (FIPS 202), in portable C. */
#ifndef HR_HASH_PRIMITIVES_H
#define HR_HASH_PRIMITIVES_H

#include <stddef.h>
#include <stdint.h>

extern const uint32_t hr_sha256_initial[8];
extern const uint32_t hr_sha256_round_constants[64];
extern const uint64_t hr_sha512_initial[8];
extern const uint64_t hr_sha512_round_constants[80];
extern const uint64_t hr_keccak_round_constants[24];

/* Defined here, so that each becomes part of an instruction. */
static const uint8_t HR_KECCAK_ROTATIONS[5][5] = {
    {0, 1, 62, 28, 27},  {36, 44, 6, 55, 20}, {3, 10, 43, 25, 39},
    {41, 45, 15, 21, 8}, {18, 2, 61, 56, 14},
};

void hr_sha256_blocks(uint32_t state[8], const uint8_t *blocks, size_t count);
void hr_sha512_blocks(uint64_t state[8], const uint8_t *blocks, size_t count);
void hr_keccak_blocks(uint64_t state[25], size_t rate, const uint8_t *blocks, size_t count);

#endif
