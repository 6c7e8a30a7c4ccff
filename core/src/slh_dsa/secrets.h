/* The one-time secrets of an SLH-DSA key, and the leaves that commit to them. */
#ifndef HR_SLH_DSA_SECRETS_H
#define HR_SLH_DSA_SECRETS_H

#include "slh_dsa/hashes.h"

typedef struct {
    hr_slh_hashes hashes;
    const uint8_t *secret_seed;
} hr_slh_secrets;

void hr_slh_wots_private_key(const hr_slh_secrets *secrets, hr_address tree, uint32_t key_pair,
                             uint8_t *private_key);

void hr_slh_fors_secret(const hr_slh_secrets *secrets, hr_address fors, uint32_t leaf,
                        uint8_t *out);

/* Makes `count` leaves, a power of two, from `first` on, of the FORS tree or hypertree tree at
 * `tree`. */
void hr_slh_leaves(const hr_slh_secrets *secrets, hr_address tree, uint32_t first, uint32_t count,
                   uint8_t *leaves);

#endif
