/* XMSS and XMSS^MT key generation and signing. The seed is SK_SEED || SK_PRF || PUB_SEED. */
#include "bytes.h"
#include "parallel.h"
#include "stateful/scheme.h"
#include "tree/merkle.h"
#include "xmss/names.h"
#include "xmss/secrets.h"

typedef enum { SK_SEED, SK_PRF, PUB_SEED, SEED_PARTS } seed_part;

static const uint8_t *seed_of(const hr_hypertree *key, seed_part part) {
    return key->seed + (size_t)part * key->xmss.n;
}

static bool describe(const char *name, hr_hypertree *key) {
    const hr_xmss_params *params = &key->xmss;
    if (!hr_xmss_params_by_name(name, &key->xmss)) {
        return false;
    }
    key->seed_size = SEED_PARTS * params->n;
    key->public_key_size = hr_xmss_public_key_size(params);
    key->signature_size = hr_xmss_signature_size(params);
    key->layers = params->layers;
    for (uint32_t layer = 0; layer < key->layers; layer++) {
        key->trees[layer] = (hr_tree){
            .layer = layer,
            .height = params->tree_height,
            .n = params->n,
            .endorsement_size = layer + 1 < key->layers ? hr_xmss_layer_size(params) : 0,
        };
    }
    return true;
}

static void open_secrets(const hr_hypertree *key, hr_xmss_secrets *secrets) {
    hr_xmss_secrets_init(secrets, &key->xmss, seed_of(key, SK_SEED), seed_of(key, PUB_SEED));
}

typedef struct {
    const hr_hypertree *key;
    hr_tree *tree;
    hr_address address;
} tree_job;

static void build_leaves(void *context, size_t task) {
    const tree_job *job = context;
    uint32_t first = (uint32_t)task * HR_LEAVES_PER_TASK;
    hr_xmss_secrets secrets; /* Opened here, on a stack that hr_parallel wipes. */

    open_secrets(job->key, &secrets);
    for (uint32_t leaf = first; leaf < first + HR_LEAVES_PER_TASK; leaf += HR_LANES) {
        hr_xmss_leaves(&secrets, job->address, leaf, hr_tree_node(job->tree, 0, leaf));
    }
}

static bool build_tree(const hr_hypertree *key, hr_tree *tree, hashroot_progress progress,
                       void *context) {
    hr_address first = {.layer = tree->layer, .tree = tree->number, .type = HR_TREE_NODE};
    tree_job job = {.key = key, .tree = tree, .address = first};
    hr_xmss_hashes hashes;

    hr_xmss_hashes_init(&hashes, &key->xmss, seed_of(key, PUB_SEED));
    if (!hr_parallel(build_leaves, &job, hr_tree_tasks(tree), progress, context)) {
        return false;
    }
    /* The levels above the leaves are about a thousandth of the work. */
    for (first.height = 1; first.height <= tree->height; first.height++) {
        hr_merkle_level(&hashes.tweak, first, hr_tree_width(tree, first.height),
                        hr_tree_node(tree, first.height - 1, 0),
                        hr_tree_node(tree, first.height, 0));
    }
    return true;
}

/* Writes one layer of a signature. `position` counts leaves across the whole of that layer. */
static void sign_digest(const hr_hypertree *key, const hr_tree *tree, uint64_t position,
                        const uint8_t *digest, uint8_t *out) {
    hr_address address = {.layer = tree->layer, .tree = position >> tree->height};
    uint32_t leaf = hr_low_bits(position, tree->height);
    uint8_t private_key[HR_WOTS_SIZE(HR_MAX_N)];
    hr_xmss_secrets secrets;

    open_secrets(key, &secrets);
    hr_xmss_private_key(&secrets, address, leaf, private_key);
    hr_wots_sign(&secrets.hashes.tweak, address, leaf, private_key, digest, out);
    hr_tree_path(tree, leaf, out + HR_WOTS_SIZE(tree->n));
}

static void endorse(const hr_hypertree *key, const hr_tree *parent, hr_tree *child) {
    sign_digest(key, parent, child->number, hr_tree_root(child), hr_tree_endorsement(child));
}

static void write_public_key(const hr_hypertree *key, uint8_t *public_key) {
    size_t n = key->xmss.n;
    hr_store_be32(public_key, key->xmss.type);
    memcpy(public_key + HR_XMSS_TYPE_SIZE, hr_tree_root(hr_hypertree_top(key)), n);
    memcpy(public_key + HR_XMSS_TYPE_SIZE + n, seed_of(key, PUB_SEED), n);
}

static void derive_randomizer(const hr_hypertree *key, uint64_t index, uint8_t *randomizer) {
    hr_hash hash;
    hr_xmss_start(&hash, &key->xmss, HR_XMSS_PRF);
    hr_hash_update(&hash, seed_of(key, SK_PRF), key->xmss.n);
    hr_hash_update_number(&hash, index, 32);
    hr_hash_final(&hash, randomizer, key->xmss.n);
}

static void sign(const hr_hypertree *key, uint64_t index, const uint8_t *message,
                 size_t message_size, uint8_t *signature) {
    const hr_xmss_params *params = &key->xmss;
    size_t layer_size = hr_xmss_layer_size(params);
    uint8_t *randomizer = signature + hr_xmss_index_size(params), *layers = randomizer + params->n;
    uint8_t digest[HR_MAX_N];

    hr_store_be(signature, index, hr_xmss_index_size(params));
    derive_randomizer(key, index, randomizer);
    hr_xmss_digest_message(params, randomizer, hr_tree_root(hr_hypertree_top(key)), index, message,
                           message_size, digest);
    sign_digest(key, &key->trees[0], index, digest, layers);
    for (uint32_t layer = 1; layer < key->layers; layer++) {
        memcpy(layers + layer * layer_size, hr_tree_endorsement(&key->trees[layer - 1]),
               layer_size);
    }
}

const hr_scheme hr_xmss_scheme = {
    .describe = describe,
    .build_tree = build_tree,
    .endorse = endorse,
    .write_public_key = write_public_key,
    .sign = sign,
};
