/* The one-time secrets of an XMSS key, and the leaves that commit to them. */
#ifndef HR_XMSS_SECRETS_H
#define HR_XMSS_SECRETS_H

#include "xmss/hashes.h"

typedef struct {
    hr_xmss_hashes hashes;
    hr_hash keygen; /* has taken in SK_SEED */
} hr_xmss_secrets;

void hr_xmss_secrets_init(hr_xmss_secrets *secrets, const hr_xmss_params *params,
                          const uint8_t *secret_seed, const uint8_t *public_seed);

void hr_xmss_private_key(const hr_xmss_secrets *secrets, hr_address tree, uint32_t key_pair,
                         uint8_t *private_key);

/* Makes HR_LANES leaves, from `first` on. */
void hr_xmss_leaves(const hr_xmss_secrets *secrets, hr_address tree, uint32_t first,
                    uint8_t *leaves);

#endif
