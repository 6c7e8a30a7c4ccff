#include "xmss/hashes.h"

#include "bytes.h"
#include "tree/merkle.h"

/* The words of an encoded address. */
enum { LAYER, TREE_HIGH, TREE_LOW, TYPE, KEY_PAIR, CHAIN_OR_HEIGHT, STEP_OR_INDEX, KEY_AND_MASK };

void hr_xmss_start(hr_hash *hash, const hr_xmss_params *params, hr_xmss_function function) {
    hr_hash_init(hash, params->hash);
    hr_hash_update_number(hash, function, params->n == 24 ? 4 : params->n);
}

void hr_xmss_encode_addresses(const hr_addresses *addresses, hr_row *out) {
    hr_row_fill(&out[LAYER], addresses->layer);
    hr_row_fill(&out[TREE_HIGH], (uint32_t)(addresses->tree >> 32));
    hr_row_fill(&out[TREE_LOW], (uint32_t)addresses->tree);
    hr_row_fill(&out[TYPE], addresses->type);
    out[KEY_PAIR] = addresses->key_pair;
    out[CHAIN_OR_HEIGHT] = addresses->chain;
    if (addresses->type != HR_WOTS_CHAIN) {
        /* XMSS labels a node with the height of its children. */
        hr_row_add(&out[CHAIN_OR_HEIGHT], (uint32_t)-1);
    }
    out[STEP_OR_INDEX] = addresses->step;
    hr_row_fill(&out[KEY_AND_MASK], 0);
}

/* F (one value) or H (two), `times` over: the PRF of each lane's address gives a key, then a mask
 * for each value. */
static void hash_masked(const hr_xmss_hashes *hashes, const hr_addresses *addresses, size_t count,
                        uint32_t arity, uint32_t times, const hr_row *values, hr_row *out) {
    size_t n = hashes->tweak.n;
    hr_row prf_rows[HR_SHORT_MESSAGE_ROWS], keyed_rows[HR_SHORT_MESSAGE_ROWS];
    hr_lanes prf, keyed;

    hr_lanes_init(&prf, prf_rows, &hashes->prf, HR_XMSS_ADDRESS_SIZE);
    hr_lanes_init(&keyed, keyed_rows, arity == 1 ? &hashes->f : &hashes->h, (1 + arity) * n);
    hr_row *address = hr_lanes_input(&prf), *input = hr_lanes_input(&keyed);
    hr_xmss_encode_addresses(addresses, address);
    for (; times > 0; times--) {
        for (uint32_t part = 0; part <= arity; part++) {
            hr_row_fill(&address[KEY_AND_MASK], part);
            hr_lanes_hash(&prf, count, input + part * HR_ROWS(n), n);
        }
        hr_row_add(&address[STEP_OR_INDEX], 1);
        hr_rows_xor(input + HR_ROWS(n), values, arity * n);
        hr_lanes_hash(&keyed, count, out, n);
    }
}

static void walk(const hr_tweak *tweak, const hr_addresses *addresses, size_t count, uint32_t steps,
                 hr_row *values) {
    hash_masked((const hr_xmss_hashes *)tweak, addresses, count, 1, steps, values, values);
}

static void join(const hr_tweak *tweak, const hr_addresses *addresses, size_t count,
                 const hr_row *pairs, hr_row *parents) {
    hash_masked((const hr_xmss_hashes *)tweak, addresses, count, 2, 1, pairs, parents);
}

/* The L-tree: a Merkle tree in which a node without a sibling moves up unchanged. */
static void compress(const hr_tweak *tweak, hr_address address, uint8_t *nodes, uint8_t *leaf) {
    size_t n = tweak->n;
    for (size_t count = HR_WOTS_CHAINS(n); count > 1; count = (count + 1) / 2) {
        address.height++;
        hr_merkle_level(tweak, address, count / 2, nodes, nodes);
        if (count % 2 == 1) {
            memcpy(nodes + count / 2 * n, nodes + (count - 1) * n, n);
        }
    }
    memcpy(leaf, nodes, n);
}

void hr_xmss_hashes_init(hr_xmss_hashes *hashes, const hr_xmss_params *params,
                         const uint8_t *public_seed) {
    hashes->tweak = (hr_tweak){.n = params->n, .walk = walk, .join = join, .compress = compress};
    hr_xmss_start(&hashes->f, params, HR_XMSS_F);
    hr_xmss_start(&hashes->h, params, HR_XMSS_H);
    hr_xmss_start(&hashes->prf, params, HR_XMSS_PRF);
    hr_hash_update(&hashes->prf, public_seed, params->n);
}

void hr_xmss_digest_message(const hr_xmss_params *params, const uint8_t *randomizer,
                            const uint8_t *root, uint64_t index, const uint8_t *message,
                            size_t message_size, uint8_t *digest) {
    hr_hash hash;
    hr_xmss_start(&hash, params, HR_XMSS_H_MSG);
    hr_hash_update(&hash, randomizer, params->n);
    hr_hash_update(&hash, root, params->n);
    hr_hash_update_number(&hash, index, params->n);
    hr_hash_update(&hash, message, message_size);
    hr_hash_final(&hash, digest, params->n);
}
