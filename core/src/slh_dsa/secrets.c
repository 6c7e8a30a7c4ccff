#include "slh_dsa/secrets.h"

#include "bytes.h"

/* PK.seed, an address and a WOTS+ public key, with less than two blocks of padding. */
enum { PUBLIC_KEY_ROWS = HR_ROWS(64 + HR_WOTS_SIZE(HR_SLH_MAX_N) + 2 * HR_MAX_BLOCK) };

/* PRF, at addresses that differ from those of the secrets' first hashes only in their type. */
static void derive(const hr_slh_secrets *secrets, const hr_addresses *addresses, size_t count,
                   hr_row *values) {
    hr_addresses retyped = *addresses;
    retyped.type = addresses->type == HR_FORS_NODE ? HR_FORS_SECRET : HR_WOTS_SECRET;
    hr_rows_fill(values, secrets->secret_seed, secrets->hashes.tweak.n);
    hr_slh_f(&secrets->hashes, &retyped, count, values);
}

void hr_slh_wots_private_key(const hr_slh_secrets *secrets, hr_address tree, uint32_t key_pair,
                             uint8_t *private_key) {
    size_t n = secrets->hashes.tweak.n;
    hr_addresses chains;
    hr_row values[HR_ROWS(HR_SLH_MAX_N)];

    hr_addresses_fill(&chains, hr_address_in(tree, HR_WOTS_CHAIN, key_pair));
    for (uint32_t done = 0; done < HR_WOTS_CHAINS(n); done += HR_LANES) {
        size_t count = hr_min(HR_WOTS_CHAINS(n) - done, HR_LANES);
        hr_row_count(&chains.chain, done, 1);
        derive(secrets, &chains, count, values);
        hr_rows_store(values, count, private_key + done * n, n);
    }
}

void hr_slh_fors_secret(const hr_slh_secrets *secrets, hr_address fors, uint32_t leaf,
                        uint8_t *out) {
    hr_addresses address;
    hr_row value[HR_ROWS(HR_SLH_MAX_N)];
    fors.index = leaf;
    hr_addresses_fill(&address, fors);
    derive(secrets, &address, 1, value);
    hr_rows_get(value, 0, out, secrets->hashes.tweak.n);
}

static void fors_leaves(const hr_slh_secrets *secrets, hr_address fors, uint32_t first,
                        uint32_t count, uint8_t *leaves) {
    hr_addresses addresses;
    hr_row values[HR_ROWS(HR_SLH_MAX_N)];
    hr_addresses_fill(&addresses, fors);
    hr_row_count(&addresses.index, first, 1);
    derive(secrets, &addresses, count, values);
    hr_slh_f(&secrets->hashes, &addresses, count, values);
    hr_rows_store(values, count, leaves, secrets->hashes.tweak.n);
}

/* Brings the next `count` lanes to the front. */
static void shift_lanes(hr_row *values, size_t count, size_t n) {
    for (size_t row = 0; row < HR_ROWS(n); row++) {
        memmove(values[row].lane, values[row].lane + count, (HR_LANES - count) * sizeof(uint32_t));
    }
}

/* Each lane makes one leaf, so nothing is transposed before the end. Where a tree has fewer leaves
 * than there are lanes, the spare ones walk those leaves' next chains. */
static void wots_leaves(const hr_slh_secrets *secrets, hr_address tree, uint32_t first,
                        uint32_t count, uint8_t *leaves) {
    const hr_slh_hashes *hashes = &secrets->hashes;
    size_t n = hashes->tweak.n, abreast = HR_LANES / count;
    hr_row rows[PUBLIC_KEY_ROWS], values[HR_ROWS(HR_SLH_MAX_N)];
    hr_addresses at;
    hr_lanes public_keys;

    hr_addresses_fill(&at, hr_address_in(tree, HR_WOTS_PUBLIC_KEY, 0));
    for (uint32_t i = 0; i < HR_LANES; i++) {
        at.key_pair.lane[i] = first + i % count;
    }
    hr_slh_start_lanes(hashes, &hashes->h, &at, HR_WOTS_SIZE(n), &public_keys, rows);
    at.type = HR_WOTS_CHAIN;
    for (uint32_t i = 0; i < HR_LANES; i++) {
        at.chain.lane[i] = i / count;
    }
    for (size_t chain = 0; chain < HR_WOTS_CHAINS(n); chain++) {
        if (chain % abreast == 0) {
            size_t busy = count * hr_min(abreast, HR_WOTS_CHAINS(n) - chain);
            derive(secrets, &at, busy, values);
            hashes->tweak.walk(&hashes->tweak, &at, busy, HR_WOTS_STEPS, values);
            hr_row_add(&at.chain, (uint32_t)abreast);
        } else {
            shift_lanes(values, count, n);
        }
        hr_lanes_put(&public_keys, hashes->address_size + chain * n, values, n);
    }
    hr_lanes_hash(&public_keys, count, values, n);
    hr_rows_store(values, count, leaves, n);
}

void hr_slh_leaves(const hr_slh_secrets *secrets, hr_address tree, uint32_t first, uint32_t count,
                   uint8_t *leaves) {
    uint32_t batch = (uint32_t)hr_min(count, HR_LANES);
    for (uint32_t done = 0; done < count; done += batch) {
        (tree.type == HR_FORS_NODE ? fors_leaves : wots_leaves)(
            secrets, tree, first + done, batch, leaves + done * secrets->hashes.tweak.n);
    }
}
