/* What XMSS and SLH-DSA have in common: hashing that is tweaked by a position in the key.
 *
 * Each scheme implements this interface, and WOTS+ and the Merkle trees are written once over it.
 */
#ifndef HR_TREE_TWEAK_H
#define HR_TREE_TWEAK_H

#include "hash/lanes.h"

/* The largest hash value, n, in bytes. At 32, XMSS loses its 512-bit sets and much stack. */
#ifndef HR_MAX_N
#define HR_MAX_N 64
#endif

/* The standards agree on the first three numbers. The rest are SLH-DSA's alone. */
typedef enum {
    HR_WOTS_CHAIN = 0,
    HR_WOTS_PUBLIC_KEY = 1,
    HR_TREE_NODE = 2,
    HR_FORS_NODE = 3,
    HR_FORS_ROOTS = 4,
    HR_WOTS_SECRET = 5,
    HR_FORS_SECRET = 6
} hr_address_type;

/* ADRS, before a scheme encodes it. A node's address has its own height, not its children's. */
typedef struct {
    uint64_t tree;
    uint32_t layer;
    hr_address_type type;
    uint32_t key_pair;
    union {
        uint32_t chain, height;
    };
    union {
        uint32_t step, index;
    };
} hr_address;

/* The same place in the hypertree, with the words that depend on the type cleared. */
static inline hr_address hr_address_in(hr_address tree, hr_address_type type, uint32_t key_pair) {
    return (hr_address){.layer = tree.layer, .tree = tree.tree, .type = type, .key_pair = key_pair};
}

/* An address for each lane, all in one tree and of one type. */
typedef struct {
    hr_row key_pair;
    union {
        hr_row chain, height;
    };
    union {
        hr_row step, index;
    };
    uint64_t tree;
    uint32_t layer;
    hr_address_type type;
} hr_addresses;

static inline void hr_addresses_fill(hr_addresses *all, hr_address address) {
    hr_row_fill(&all->key_pair, address.key_pair);
    hr_row_fill(&all->height, address.height);
    hr_row_fill(&all->index, address.index);
    all->tree = address.tree;
    all->layer = address.layer;
    all->type = address.type;
}

/* Every `count` is a number of lanes, from 1 to HR_LANES. */
typedef struct hr_tweak hr_tweak;
struct hr_tweak {
    size_t n;
    /* Takes each value `steps` along its chain, in place. The addresses are the first steps'. */
    void (*walk)(const hr_tweak *self, const hr_addresses *addresses, size_t count, uint32_t steps,
                 hr_row *values);
    /* Hashes pairs of nodes into their parents, which may overwrite them. */
    void (*join)(const hr_tweak *self, const hr_addresses *addresses, size_t count,
                 const hr_row *pairs, hr_row *parents);
    /* Hashes a WOTS+ public key into a leaf, and may destroy it. */
    void (*compress)(const hr_tweak *self, hr_address address, uint8_t *public_key, uint8_t *leaf);
};

#endif
