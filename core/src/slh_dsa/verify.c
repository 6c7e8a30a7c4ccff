#include "bytes.h"
#include "slh_dsa/hashes.h"
#include "slh_dsa/internal.h"
#include "tree/merkle.h"

/* Gives the FORS public key under which the signature would be valid, one tree to a lane. */
static void recover_fors(const hr_slh_params *params, const hr_slh_hashes *hashes,
                         const hr_slh_route *route, const uint8_t *signature, uint8_t *public_key) {
    size_t n = params->n;
    uint8_t roots[HR_SLH_MAX_FORS_TREES * HR_SLH_MAX_N];

    for (uint32_t first = 0; first < params->fors_trees; first += HR_LANES) {
        size_t count = hr_min(params->fors_trees - first, HR_LANES);
        uint8_t *nodes = roots + first * n;
        hr_addresses leaves;
        hr_row values[HR_ROWS(HR_SLH_MAX_N)] = {0};
        hr_merkle_path paths[HR_LANES];
        hr_addresses_fill(&leaves, route->fors);
        for (uint32_t i = 0; i < count; i++) {
            const uint8_t *secret = signature + hr_slh_fors_offset(params, first + i);
            hr_rows_set(values, i, secret, n);
            paths[i] = (hr_merkle_path){route->fors_leaves[first + i], secret + n};
            leaves.index.lane[i] = paths[i].leaf;
        }
        hr_slh_f(hashes, &leaves, count, values);
        hr_rows_store(values, count, nodes, n);
        hr_merkle_climb(&hashes->tweak, route->fors, params->fors_height, paths, count, nodes);
    }
    hr_address address = hr_address_in(route->fors, HR_FORS_ROOTS, route->fors.key_pair);
    hr_slh_t(hashes, address, roots, params->fors_trees, public_key);
}

hashroot_status hr_slh_verify(const char *name, const uint8_t *public_key, size_t public_key_size,
                              const hr_slh_message *message, const uint8_t *signature,
                              size_t signature_size) {
    const hr_slh_params *params = hr_slh_params_by_name(name);
    if (params == NULL) {
        return HASHROOT_UNKNOWN_ALGORITHM;
    }
    size_t n = params->n;
    if (public_key_size != 2 * n || signature_size != hr_slh_signature_size(params)) {
        return HASHROOT_BAD_SIGNATURE;
    }

    hr_slh_hashes hashes;
    hr_slh_route route;
    uint8_t node[HR_SLH_MAX_N];
    hr_slh_hashes_init(&hashes, params, public_key);
    hr_slh_find_route(params, signature, public_key, message, &route);
    recover_fors(params, &hashes, &route, signature, node);
    for (uint32_t layer = 0; layer < params->layers; layer++) {
        const uint8_t *one_time = signature + hr_slh_layer_offset(params, layer);
        const hr_merkle_path path = {route.leaves[layer], one_time + HR_WOTS_SIZE(n)};
        hr_wots_recover(&hashes.tweak, route.trees[layer], path.leaf, one_time, node, node);
        hr_merkle_climb(&hashes.tweak, route.trees[layer], params->tree_height, &path, 1, node);
    }
    return hr_equal(node, public_key + n, n) ? HASHROOT_OK : HASHROOT_BAD_SIGNATURE;
}

hashroot_status hashroot_slh_dsa_verify(const char *name, const uint8_t *public_key,
                                        size_t public_key_size, const uint8_t *message,
                                        size_t message_size, const uint8_t *signature,
                                        size_t signature_size) {
    static const char PREHASH_PREFIX[] = "Hash";
    hr_slh_message framed = hr_slh_pure_message(message, message_size);
    hr_slh_prehash storage;
    if (strncmp(name, PREHASH_PREFIX, sizeof PREHASH_PREFIX - 1) == 0) {
        name += sizeof PREHASH_PREFIX - 1;
        const hr_slh_params *params = hr_slh_params_by_name(name);
        if (params == NULL) {
            return HASHROOT_UNKNOWN_ALGORITHM;
        }
        framed = hr_slh_prehashed_message(params, message, message_size, &storage);
    }
    return hr_slh_verify(name, public_key, public_key_size, &framed, signature, signature_size);
}
