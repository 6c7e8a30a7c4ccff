#include "xmss/secrets.h"

/* An L-tree has at most 131 leaves, so no more nodes than this wait for a sibling at once. */
enum { MAX_WAITING = 8 };

void hr_xmss_secrets_init(hr_xmss_secrets *secrets, const hr_xmss_params *params,
                          const uint8_t *secret_seed, const uint8_t *public_seed) {
    hr_xmss_hashes_init(&secrets->hashes, params, public_seed);
    hr_xmss_start(&secrets->keygen, params, HR_XMSS_PRF_KEYGEN);
    hr_hash_update(&secrets->keygen, secret_seed, params->n);
    hr_hash_update(&secrets->keygen, public_seed, params->n);
}

/* A chain starts at PRF_keygen(SK_SEED, PUB_SEED || ADRS), as SP 800-208 requires. */
static void start_chains(const hr_xmss_secrets *secrets, const hr_addresses *chains, size_t count,
                         hr_row *values) {
    hr_row rows[HR_SHORT_MESSAGE_ROWS];
    hr_lanes lanes;
    hr_lanes_init(&lanes, rows, &secrets->keygen, HR_XMSS_ADDRESS_SIZE);
    hr_xmss_encode_addresses(chains, hr_lanes_input(&lanes));
    hr_lanes_hash(&lanes, count, values, secrets->hashes.tweak.n);
}

void hr_xmss_private_key(const hr_xmss_secrets *secrets, hr_address tree, uint32_t key_pair,
                         uint8_t *private_key) {
    size_t n = secrets->hashes.tweak.n;
    hr_addresses chains;
    hr_row values[HR_ROWS(HR_MAX_N)];

    hr_addresses_fill(&chains, hr_address_in(tree, HR_WOTS_CHAIN, key_pair));
    for (uint32_t done = 0; done < HR_WOTS_CHAINS(n); done += HR_LANES) {
        size_t count = hr_min(HR_WOTS_CHAINS(n) - done, HR_LANES);
        hr_row_count(&chains.chain, done, 1);
        start_chains(secrets, &chains, count, values);
        hr_rows_store(values, count, private_key + done * n, n);
    }
}

/* Each lane makes one leaf, so all stay full and nothing is transposed before the end. The L-tree
 * grows as the chains end, on a stack of the nodes that wait for their right siblings. */
void hr_xmss_leaves(const hr_xmss_secrets *secrets, hr_address tree, uint32_t first,
                    uint8_t *leaves) {
    const hr_tweak *tweak = &secrets->hashes.tweak;
    size_t n = tweak->n;
    uint32_t last = (uint32_t)HR_WOTS_CHAINS(n) - 1;
    hr_row stack[MAX_WAITING * HR_ROWS(HR_MAX_N)], *top = stack;
    hr_addresses chains, nodes;

    hr_addresses_fill(&chains, hr_address_in(tree, HR_WOTS_CHAIN, 0));
    hr_addresses_fill(&nodes, hr_address_in(tree, HR_WOTS_PUBLIC_KEY, 0));
    hr_row_count(&chains.key_pair, first, 1);
    nodes.key_pair = chains.key_pair;
    for (uint32_t chain = 0; chain <= last; chain++, top += HR_ROWS(n)) {
        hr_row_fill(&chains.chain, chain);
        start_chains(secrets, &chains, HR_LANES, top);
        tweak->walk(tweak, &chains, HR_LANES, HR_WOTS_STEPS, top);
        for (uint32_t index = chain, height = 1; index > 0; index /= 2, height++) {
            if (index % 2 == 1) {
                top -= HR_ROWS(n);
                hr_row_fill(&nodes.height, height);
                hr_row_fill(&nodes.index, index / 2);
                tweak->join(tweak, &nodes, HR_LANES, top, top);
            } else if (chain < last) {
                break; /* The last has no sibling to wait for, and moves up unchanged. */
            }
        }
    }
    hr_rows_store(stack, HR_LANES, leaves, n);
}
