/* The keyed hash functions of XMSS (RFC 8391 section 5.1, SP 800-208 section 5). */
#ifndef HR_XMSS_HASHES_H
#define HR_XMSS_HASHES_H

#include "xmss/params.h"

typedef enum {
    HR_XMSS_F = 0,
    HR_XMSS_H = 1,
    HR_XMSS_H_MSG = 2,
    HR_XMSS_PRF = 3,
    HR_XMSS_PRF_KEYGEN = 4
} hr_xmss_function;

enum { HR_XMSS_ADDRESS_SIZE = 32 };

typedef struct {
    hr_tweak tweak; /* first, so that its functions can find the rest */
    hr_hash f, h, prf;
} hr_xmss_hashes;

void hr_xmss_hashes_init(hr_xmss_hashes *hashes, const hr_xmss_params *params,
                         const uint8_t *public_seed);

/* Starts a hash with the number that sets `function` apart from the others. */
void hr_xmss_start(hr_hash *hash, const hr_xmss_params *params, hr_xmss_function function);

void hr_xmss_encode_addresses(const hr_addresses *addresses, hr_row *out);

void hr_xmss_digest_message(const hr_xmss_params *params, const uint8_t *randomizer,
                            const uint8_t *root, uint64_t index, const uint8_t *message,
                            size_t message_size, uint8_t *digest);

#endif
