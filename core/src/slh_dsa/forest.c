#include "slh_dsa/forest.h"

#include <string.h>

#include "parallel.h"
#include "tree/merkle.h"

enum {
    /* The subtrees this far below a root are separate tasks, which evens out the threads' loads. */
    CROWN_HEIGHT = 2,
    BRANCHES = 1 << CROWN_HEIGHT,
    /* Subtrees up to this height are built a level at a time, which fills the lanes. */
    BATCH_HEIGHT = 6,
    /* A tree that would leave its branches lower than this stays whole, for the same reason. */
    LOWEST_BRANCH = 4
};

typedef struct {
    const hr_slh_secrets *secrets;
    const hr_slh_tree *trees;
    uint8_t branches[HR_SLH_MAX_TREES][BRANCHES * HR_SLH_MAX_N];
} forest;

/* Folds the descendants at height `from` of node (height, index) into that node, in place, and
 * saves those nodes on the way that belong to the authentication path. */
static void fold(const hr_tweak *tweak, const hr_slh_tree *tree, uint32_t from, uint32_t height,
                 uint32_t index, uint8_t *nodes) {
    size_t n = tweak->n;
    for (uint32_t level = from; level < height; level++) {
        uint32_t count = 1u << (height - level), first = index * count;
        uint32_t sibling = (tree->leaf >> level) ^ 1;
        if (tree->path != NULL && sibling / count == index) {
            memcpy(tree->path + level * n, nodes + (sibling - first) * n, n);
        }
        hr_address parents = tree->address;
        parents.height = level + 1;
        parents.index = first / 2;
        hr_merkle_level(tweak, parents, count / 2, nodes, nodes);
    }
}

static void build_node(const hr_slh_secrets *secrets, const hr_slh_tree *tree, uint32_t height,
                       uint32_t index, uint8_t *node) {
    const hr_tweak *tweak = &secrets->hashes.tweak;
    uint8_t nodes[HR_SLH_MAX_N << BATCH_HEIGHT];
    uint32_t from = height > BATCH_HEIGHT ? BATCH_HEIGHT : 0, count = 1u << (height - from);

    /* No tree is higher than 14, so a branch's batches fit too, and this recurses just once. */
    if (from == 0) {
        hr_slh_leaves(secrets, tree->address, index * count, count, nodes);
    } else {
        for (uint32_t i = 0; i < count; i++) {
            build_node(secrets, tree, from, index * count + i, nodes + i * tweak->n);
        }
    }
    fold(tweak, tree, from, height, index, nodes);
    memcpy(node, nodes, tweak->n);
}

static uint32_t root_index(const hr_slh_tree *tree) {
    return tree->leaf >> tree->height;
}

static uint32_t crown_height(const hr_slh_tree *tree) {
    return tree->height >= CROWN_HEIGHT + LOWEST_BRANCH ? CROWN_HEIGHT : 0;
}

static void build_branch(void *context, size_t task) {
    forest *self = context;
    const hr_slh_tree *tree = &self->trees[task / BRANCHES];
    uint32_t branch = (uint32_t)(task % BRANCHES);
    uint8_t *node = self->branches[task / BRANCHES] + branch * self->secrets->hashes.tweak.n;
    uint32_t crown = crown_height(tree);
    if (branch >> crown == 0) {
        build_node(self->secrets, tree, tree->height - crown, (root_index(tree) << crown) + branch,
                   node);
    }
}

void hr_slh_build_forest(const hr_slh_secrets *secrets, const hr_slh_tree *trees, size_t count) {
    const hr_tweak *tweak = &secrets->hashes.tweak;
    forest self = {.secrets = secrets, .trees = trees};

    hr_parallel(build_branch, &self, count * BRANCHES, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        const hr_slh_tree *tree = &trees[i];
        fold(tweak, tree, tree->height - crown_height(tree), tree->height, root_index(tree),
             self.branches[i]);
        memcpy(tree->root, self.branches[i], tweak->n);
    }
}
