/* LM-OTS one-time signatures (RFC 8554 section 4), without the type number in front.
 *
 * `seed` is the tree's n-byte SEED, from which private keys derive as in appendix A.
 */
#ifndef HR_HSS_LMOTS_H
#define HR_HSS_LMOTS_H

#include "hash/rows.h"
#include "hss/hashes.h"

/* Makes HR_LANES keys, from leaf `first` on. */
void hr_lmots_public_keys(hr_lms_tree tree, uint32_t first, const uint8_t *seed,
                          uint8_t *public_keys);

/* The randomizer derives from the seed and the leaf, so one message always gets one signature. */
void hr_lmots_sign(hr_lms_tree tree, uint32_t leaf, const uint8_t *seed, const uint8_t *message,
                   size_t message_size, uint8_t *signature);

/* Gives the public key under which the signature would be valid. */
void hr_lmots_recover(hr_lms_tree tree, uint32_t leaf, const uint8_t *signature,
                      const uint8_t *message, size_t message_size, uint8_t *public_key);

#endif
