/* The tweakable hash functions of SLH-DSA (FIPS 205 section 11). */
#ifndef HR_SLH_DSA_HASHES_H
#define HR_SLH_DSA_HASHES_H

#include "slh_dsa/params.h"

typedef struct {
    hr_tweak tweak; /* first, so that its functions can find the rest */
    hr_hash f, h;   /* both have taken in PK.seed */
    size_t address_size;
} hr_slh_hashes;

void hr_slh_hashes_init(hr_slh_hashes *hashes, const hr_slh_params *params,
                        const uint8_t *public_seed);

/* Sets up lanes that hold their addresses, and have room for `size` bytes after them. */
void hr_slh_start_lanes(const hr_slh_hashes *hashes, const hr_hash *prefix,
                        const hr_addresses *addresses, size_t size, hr_lanes *lanes, hr_row *rows);

/* F of `count` lanes, in place. PRF is the same function of SK.seed. */
void hr_slh_f(const hr_slh_hashes *hashes, const hr_addresses *addresses, size_t count,
              hr_row *values);

/* T: one hash of `count` values. */
void hr_slh_t(const hr_slh_hashes *hashes, hr_address address, const uint8_t *values, size_t count,
              uint8_t *out);

#endif
