#include "hss/lmots.h"

#include "bytes.h"
#include "hash/lanes.h"

/* A step hashes I || q || u16 chain || u8 step || value. Appendix A makes a chain's secret in the
 * same form, with SEED for the value and 0xff for the step. So a signer's chains simply start at
 * SEED, one step before step 0. The randomizer is the secret of a chain that no key has. */
enum { VALUE_OFFSET = 7, SEED_STEP = -1, RANDOMIZER_CHAIN = 0xfffd };

enum { CHECKSUM_SIZE = 2, MOST_CHAINS = 265, LONGEST_STRETCH = 256 };

/* One lane gains nothing from a choice of chains, and a device has no stack for it. */
enum { CHAINS_AT_ONCE = HR_LANES > 1 ? MOST_CHAINS : 1 };

typedef struct {
    uint32_t chain;
    int from, to; /* takes the steps from `from` to `to` - 1 */
    const uint8_t *start;
} stretch;

static int length_of(const stretch *part) {
    return part->to - part->from;
}

static int chain_end(const hr_lms_params *params) {
    return (1 << params->digit_bits) - 1;
}

/* Orders by length, longest first, so that lanes that start together end nearly together. Lengths
 * are public. */
static void sort_by_length(const hr_lms_params *params, const stretch *stretches, size_t count,
                           const stretch **sorted) {
    if (CHAINS_AT_ONCE == 1 || count == 1) {
        sorted[0] = stretches;
        return;
    }
    uint16_t next[LONGEST_STRETCH + 1] = {0}, longer = 0;
    for (size_t i = 0; i < count; i++) {
        next[length_of(&stretches[i])]++;
    }
    for (int length = chain_end(params) - SEED_STEP; length >= 0; length--) {
        uint16_t alike = next[length];
        next[length] = longer;
        longer = (uint16_t)(longer + alike);
    }
    for (size_t i = 0; i < count; i++) {
        sorted[next[length_of(&stretches[i])]++] = &stretches[i];
    }
}

typedef struct {
    hr_row leaf, chain, step;
    hr_row values[HR_ROWS(HR_LMS_MAX_N)];
} walkers;

/* Takes the first `count` lanes `steps` along their chains. */
static void take_steps(hr_lms_tree tree, walkers *at, size_t count, int steps) {
    size_t n = tree.params->n;
    hr_row rows[HR_ROWS(HR_MAX_BLOCK)];
    hr_hash prefix;
    hr_lanes lanes;

    hr_hash_init(&prefix, tree.params->hash);
    hr_hash_update(&prefix, tree.identifier, HR_LMS_IDENTIFIER_SIZE);
    hr_lanes_init(&lanes, rows, &prefix, VALUE_OFFSET + n);
    hr_row *input = hr_lanes_input(&lanes);
    input[0] = at->leaf;
    for (size_t i = 0; i < HR_LANES; i++) {
        input[1].lane[i] = at->chain.lane[i] << 16 | (at->step.lane[i] & 0xff) << 8;
    }
    hr_lanes_walk(&lanes, count, VALUE_OFFSET, (uint32_t)steps, at->values, n);
    hr_row_add(&at->step, (uint32_t)steps);
}

/* Walks at most HR_LANES stretches, given longest first. `ends` is in the order of `stretches`. */
static void walk_abreast(hr_lms_tree tree, uint32_t leaf, const stretch *stretches,
                         const stretch **in_lane, size_t count, uint8_t *ends) {
    size_t n = tree.params->n;
    walkers at = {0};

    hr_row_fill(&at.leaf, leaf);
    for (size_t i = 0; i < count; i++) {
        at.chain.lane[i] = in_lane[i]->chain;
        at.step.lane[i] = (uint32_t)in_lane[i]->from;
        hr_rows_set(at.values, i, in_lane[i]->start, n);
    }
    for (int taken = 0; count > 0; count--) {
        const stretch *shortest = in_lane[count - 1];
        if (length_of(shortest) > taken) {
            take_steps(tree, &at, count, length_of(shortest) - taken);
            taken = length_of(shortest);
        }
        hr_rows_get(at.values, count - 1, ends + (size_t)(shortest - stretches) * n, n);
    }
}

/* Walks at most CHAINS_AT_ONCE stretches, and writes the values at their ends in the same order. */
static void walk(hr_lms_tree tree, uint32_t leaf, const stretch *stretches, size_t count,
                 uint8_t *ends) {
    size_t n = tree.params->n;
    const stretch *sorted[CHAINS_AT_ONCE];

    sort_by_length(tree.params, stretches, count, sorted);
    for (; HR_LANES > 1 && count > 0 && length_of(sorted[count - 1]) == 0; count--) {
        const stretch *idle = sorted[count - 1];
        memcpy(ends + (size_t)(idle - stretches) * n, idle->start, n);
    }
    for (size_t done = 0; done < count; done += HR_LANES) {
        walk_abreast(tree, leaf, stretches, sorted + done, hr_min(count - done, HR_LANES), ends);
    }
}

static int digit(const hr_lms_params *params, const uint8_t *digits, uint32_t chain) {
    uint32_t bit = chain * params->digit_bits;
    return digits[bit / 8] >> (8 - params->digit_bits - bit % 8) & chain_end(params);
}

/* The message's digest, then a checksum that falls whenever one of the digest's digits rises. */
static void digits_of(hr_lms_tree tree, uint32_t leaf, const uint8_t *randomizer,
                      const uint8_t *message, size_t message_size, uint8_t *digits) {
    const hr_lms_params *params = tree.params;
    hr_hash hash;
    hr_lms_start(&hash, tree, leaf);
    hr_hash_update_number(&hash, HR_LMS_MESSAGE, HR_LMS_DOMAIN_SIZE);
    hr_hash_update(&hash, randomizer, params->n);
    hr_hash_update(&hash, message, message_size);
    hr_hash_final(&hash, digits, params->n);

    uint32_t digest_chains = 8 * (uint32_t)params->n / params->digit_bits, checksum = 0;
    for (uint32_t chain = 0; chain < digest_chains; chain++) {
        checksum += (uint32_t)(chain_end(params) - digit(params, digits, chain));
    }
    uint32_t unused_bits =
        8 * CHECKSUM_SIZE - (params->chains - digest_chains) * params->digit_bits;
    hr_store_be(digits + params->n, checksum << unused_bits, CHECKSUM_SIZE);
}

static void start_public_key(hr_hash *hash, hr_lms_tree tree, uint32_t leaf) {
    hr_lms_start(hash, tree, leaf);
    hr_hash_update_number(hash, HR_LMS_ONE_TIME_KEY, HR_LMS_DOMAIN_SIZE);
}

/* Each lane makes one key, so all stay full. */
void hr_lmots_public_keys(hr_lms_tree tree, uint32_t first, const uint8_t *seed,
                          uint8_t *public_keys) {
    size_t n = tree.params->n;
    hr_hash hashes[HR_LANES];
    walkers at;

    hr_row_count(&at.leaf, first, 1);
    for (uint32_t i = 0; i < HR_LANES; i++) {
        start_public_key(&hashes[i], tree, first + i);
    }
    for (uint32_t chain = 0; chain < tree.params->chains; chain++) {
        hr_row_fill(&at.chain, chain);
        hr_row_fill(&at.step, (uint32_t)SEED_STEP);
        hr_rows_fill(at.values, seed, n);
        take_steps(tree, &at, HR_LANES, chain_end(tree.params) - SEED_STEP);
        for (size_t i = 0; i < HR_LANES; i++) {
            uint8_t end[HR_LMS_MAX_N];
            hr_rows_get(at.values, i, end, n);
            hr_hash_update(&hashes[i], end, n);
        }
    }
    for (size_t i = 0; i < HR_LANES; i++) {
        hr_hash_final(&hashes[i], public_keys + i * n, n);
    }
}

void hr_lmots_sign(hr_lms_tree tree, uint32_t leaf, const uint8_t *seed, const uint8_t *message,
                   size_t message_size, uint8_t *signature) {
    const hr_lms_params *params = tree.params;
    uint8_t digits[HR_LMS_MAX_N + CHECKSUM_SIZE];

    walk(tree, leaf, &(stretch){RANDOMIZER_CHAIN, SEED_STEP, 0, seed}, 1, signature);
    digits_of(tree, leaf, signature, message, message_size, digits);
    for (uint32_t chain = 0; chain < params->chains;) {
        size_t count = hr_min(params->chains - chain, CHAINS_AT_ONCE);
        uint8_t *values = signature + (1 + chain) * params->n;
        stretch batch[CHAINS_AT_ONCE];
        for (size_t i = 0; i < count; i++, chain++) {
            batch[i] = (stretch){chain, SEED_STEP, digit(params, digits, chain), seed};
        }
        walk(tree, leaf, batch, count, values);
    }
}

void hr_lmots_recover(hr_lms_tree tree, uint32_t leaf, const uint8_t *signature,
                      const uint8_t *message, size_t message_size, uint8_t *public_key) {
    const hr_lms_params *params = tree.params;
    uint8_t digits[HR_LMS_MAX_N + CHECKSUM_SIZE];
    hr_hash hash;

    digits_of(tree, leaf, signature, message, message_size, digits);
    start_public_key(&hash, tree, leaf);
    for (uint32_t chain = 0; chain < params->chains;) {
        size_t count = hr_min(params->chains - chain, CHAINS_AT_ONCE);
        stretch batch[CHAINS_AT_ONCE];
        uint8_t ends[CHAINS_AT_ONCE * HR_LMS_MAX_N];
        for (size_t i = 0; i < count; i++, chain++) {
            batch[i] = (stretch){chain, digit(params, digits, chain), chain_end(params),
                                 signature + (1 + chain) * params->n};
        }
        walk(tree, leaf, batch, count, ends);
        hr_hash_update(&hash, ends, count * params->n);
    }
    hr_hash_final(&hash, public_key, params->n);
}
