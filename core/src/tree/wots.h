/* WOTS+ one-time signatures with w = 16. `tree` gives the layer and tree that hold the key pair. */
#ifndef HR_TREE_WOTS_H
#define HR_TREE_WOTS_H

#include "tree/tweak.h"

/* Two digits for each byte of the digest, and three for the checksum. */
#define HR_WOTS_CHAINS(n) (2 * (n) + 3)
#define HR_WOTS_SIZE(n) (HR_WOTS_CHAINS(n) * (n))

enum { HR_WOTS_STEPS = 15 };

/* Turns a private key into the signature of an n-byte digest, and destroys it. */
void hr_wots_sign(const hr_tweak *tweak, hr_address tree, uint32_t key_pair, uint8_t *private_key,
                  const uint8_t *digest, uint8_t *signature);

/* Gives the leaf under which the signature would be valid. `leaf` may overwrite `digest`. */
void hr_wots_recover(const hr_tweak *tweak, hr_address tree, uint32_t key_pair,
                     const uint8_t *signature, const uint8_t *digest, uint8_t *leaf);

#endif
