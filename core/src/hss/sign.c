/* HSS key generation and signing. The seed is SEED || I.
 *
 * WHAT DERIVES FROM A SEED HERE MUST NEVER CHANGE: the upper one-time keys of every existing key
 * would sign new children.
 */
#include "bytes.h"
#include "hss/lmots.h"
#include "hss/names.h"
#include "parallel.h"
#include "stateful/scheme.h"

/* Layers count from the bottom, and the levels of HSS from the top. */
static const hr_lms_params *params_of(const hr_hypertree *key, uint32_t layer) {
    return &key->hss.level[key->hss.levels - 1 - layer];
}

static bool describe(const char *name, hr_hypertree *key) {
    if (!hr_hss_params_by_name(name, &key->hss)) {
        return false;
    }
    key->layers = key->hss.levels;
    key->seed_size = key->hss.level[0].n + HR_LMS_IDENTIFIER_SIZE;
    key->public_key_size = HR_LMS_WORD + hr_lms_public_key_size(&key->hss.level[0]);
    key->signature_size = HR_LMS_WORD + hr_lms_signature_size(params_of(key, 0));
    for (uint32_t layer = 0; layer < key->layers; layer++) {
        const hr_lms_params *params = params_of(key, layer);
        hr_tree *tree = &key->trees[layer];
        *tree = (hr_tree){.layer = layer, .height = params->height, .n = params->n};
        if (layer + 1 < key->layers) {
            tree->endorsement_size =
                hr_lms_signature_size(params_of(key, layer + 1)) + hr_lms_public_key_size(params);
        }
        key->signature_size += tree->endorsement_size;
    }
    return true;
}

typedef enum { TREE_SEED, TREE_IDENTIFIER } tree_value;

/* A key of one tree uses its seed as it is. Otherwise every tree depends on all the levels' types.
 * The public key shows only the top's, so without that a seed under the wrong name would pass for
 * the same key, and sign other children. */
static void derive(const hr_hypertree *key, uint32_t layer, uint64_t number, tree_value value,
                   uint8_t *out) {
    static const uint8_t LABEL[] = "hashroot hss tree";
    const hr_lms_params *params = params_of(key, layer);
    size_t size = value == TREE_SEED ? params->n : HR_LMS_IDENTIFIER_SIZE;
    if (key->layers == 1) {
        memcpy(out, key->seed + (value == TREE_SEED ? 0 : params->n), size);
        return;
    }
    hr_hash hash;
    hr_hash_init(&hash, params->hash);
    hr_hash_update(&hash, LABEL, sizeof LABEL - 1);
    hr_hash_update_number(&hash, key->hss.levels, HR_LMS_WORD);
    for (uint32_t level = 0; level < key->hss.levels; level++) {
        hr_hash_update_number(&hash, key->hss.level[level].tree_type, HR_LMS_WORD);
        hr_hash_update_number(&hash, key->hss.level[level].one_time_type, HR_LMS_WORD);
    }
    hr_hash_update_number(&hash, layer, HR_LMS_WORD);
    hr_hash_update_number(&hash, number, sizeof number);
    hr_hash_update_number(&hash, value, 1);
    hr_hash_update(&hash, key->seed, key->seed_size);
    hr_hash_final(&hash, out, size);
}

typedef struct {
    const hr_hypertree *key;
    hr_tree *tree;
    hr_lms_tree lms;
} tree_job;

static void build_leaves(void *context, size_t task) {
    const tree_job *job = context;
    uint32_t first = (uint32_t)task * HR_LEAVES_PER_TASK;
    uint8_t seed[HR_LMS_MAX_N]; /* Derived here, on a stack that hr_parallel wipes. */

    derive(job->key, job->tree->layer, job->tree->number, TREE_SEED, seed);
    for (uint32_t leaf = first; leaf < first + HR_LEAVES_PER_TASK; leaf++) {
        uint8_t *node = hr_tree_node(job->tree, 0, leaf);
        if (leaf % HR_LANES == 0) {
            hr_lmots_public_keys(job->lms, leaf, seed, node);
        }
        hr_lms_leaf(job->lms, leaf, node, node);
    }
}

static bool build_tree(const hr_hypertree *key, hr_tree *tree, hashroot_progress progress,
                       void *context) {
    uint8_t identifier[HR_LMS_IDENTIFIER_SIZE];
    tree_job job = {key, tree, {params_of(key, tree->layer), identifier}};

    derive(key, tree->layer, tree->number, TREE_IDENTIFIER, identifier);
    if (!hr_parallel(build_leaves, &job, hr_tree_tasks(tree), progress, context)) {
        return false;
    }
    for (uint32_t height = 1; height <= tree->height; height++) {
        for (uint32_t index = 0; index < hr_tree_width(tree, height); index++) {
            const uint8_t *left = hr_tree_node(tree, height - 1, 2 * index);
            hr_lms_interior(job.lms, height, index, left, left + tree->n,
                            hr_tree_node(tree, height, index));
        }
    }
    return true;
}

static void write_lms_public_key(const hr_hypertree *key, const hr_tree *tree, uint8_t *out) {
    const hr_lms_params *params = params_of(key, tree->layer);
    uint8_t *identifier = out + 2 * HR_LMS_WORD;
    hr_store_be32(out, params->tree_type);
    hr_store_be32(out + HR_LMS_WORD, params->one_time_type);
    derive(key, tree->layer, tree->number, TREE_IDENTIFIER, identifier);
    memcpy(identifier + HR_LMS_IDENTIFIER_SIZE, hr_tree_root(tree), tree->n);
}

/* `position` counts leaves across the whole of the tree's layer. */
static void write_lms_signature(const hr_hypertree *key, const hr_tree *tree, uint64_t position,
                                const uint8_t *message, size_t message_size, uint8_t *out) {
    const hr_lms_params *params = params_of(key, tree->layer);
    uint32_t leaf = hr_low_bits(position, tree->height);
    uint8_t *one_time = out + 2 * HR_LMS_WORD;
    uint8_t *tree_type = one_time + hr_lmots_signature_size(params);
    uint8_t seed[HR_LMS_MAX_N], identifier[HR_LMS_IDENTIFIER_SIZE];

    derive(key, tree->layer, position >> tree->height, TREE_SEED, seed);
    derive(key, tree->layer, position >> tree->height, TREE_IDENTIFIER, identifier);
    hr_store_be32(out, leaf);
    hr_store_be32(out + HR_LMS_WORD, params->one_time_type);
    hr_lmots_sign((hr_lms_tree){params, identifier}, leaf, seed, message, message_size, one_time);
    hr_store_be32(tree_type, params->tree_type);
    hr_tree_path(tree, leaf, tree_type + HR_LMS_WORD);
}

/* The parent's signature, then the child's public key that it signs. */
static void endorse(const hr_hypertree *key, const hr_tree *parent, hr_tree *child) {
    uint8_t *signature = hr_tree_endorsement(child);
    uint8_t *child_key = signature + hr_lms_signature_size(params_of(key, parent->layer));
    write_lms_public_key(key, child, child_key);
    write_lms_signature(key, parent, child->number, child_key,
                        hr_lms_public_key_size(params_of(key, child->layer)), signature);
}

static void write_public_key(const hr_hypertree *key, uint8_t *public_key) {
    hr_store_be32(public_key, key->layers);
    write_lms_public_key(key, hr_hypertree_top(key), public_key + HR_LMS_WORD);
}

static void sign(const hr_hypertree *key, uint64_t index, const uint8_t *message,
                 size_t message_size, uint8_t *signature) {
    uint8_t *out = signature + HR_LMS_WORD;
    hr_store_be32(signature, key->layers - 1);
    for (uint32_t layer = key->layers - 1; layer-- > 0;) {
        const hr_tree *tree = &key->trees[layer];
        memcpy(out, hr_tree_endorsement(tree), tree->endorsement_size);
        out += tree->endorsement_size;
    }
    write_lms_signature(key, &key->trees[0], index, message, message_size, out);
}

const hr_scheme hr_hss_scheme = {
    .describe = describe,
    .build_tree = build_tree,
    .endorse = endorse,
    .write_public_key = write_public_key,
    .sign = sign,
};
