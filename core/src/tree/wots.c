#include "tree/wots.h"

#include <string.h>

enum { MAX_CHAINS = HR_WOTS_CHAINS(HR_MAX_N) };

typedef struct {
    uint8_t chain[MAX_CHAINS];
} positions;

static positions all_at(uint8_t position) {
    positions result;
    memset(result.chain, position, sizeof result.chain);
    return result;
}

/* The digits of the digest, then those of a checksum that falls whenever one of them rises. */
static positions digits_of(const uint8_t *digest, size_t n) {
    positions result = all_at(0);
    unsigned checksum = 0;
    for (size_t i = 0; i < 2 * n; i++) {
        result.chain[i] = (uint8_t)(i % 2 == 0 ? digest[i / 2] >> 4 : digest[i / 2] & 15);
        checksum += (unsigned)(HR_WOTS_STEPS - result.chain[i]);
    }
    for (size_t i = 0; i < 3; i++) {
        result.chain[2 * n + i] = (uint8_t)(checksum >> (8 - 4 * i) & 15);
    }
    return result;
}

/* Lists the chains that have steps to take, longest first. Returns how many there are. */
static size_t by_length(const positions *from, const positions *to, size_t chains, uint8_t *order) {
    uint8_t next[HR_WOTS_STEPS + 1] = {0};
    for (size_t i = 0; i < chains; i++) {
        next[to->chain[i] - from->chain[i]]++;
    }
    size_t idle = next[0], longer = 0;
    for (size_t steps = HR_WOTS_STEPS + 1; steps-- > 0;) {
        size_t alike = next[steps];
        next[steps] = (uint8_t)longer;
        longer += alike;
    }
    for (size_t i = 0; i < chains; i++) {
        order[next[to->chain[i] - from->chain[i]]++] = (uint8_t)i;
    }
    return chains - idle;
}

typedef struct {
    hr_addresses at;
    hr_row values[HR_ROWS(HR_MAX_N)];
} walkers;

static void move_lane(walkers *lanes, size_t from, size_t to, size_t n) {
    lanes->at.chain.lane[to] = lanes->at.chain.lane[from];
    lanes->at.step.lane[to] = lanes->at.step.lane[from];
    for (size_t row = 0; row < HR_ROWS(n); row++) {
        lanes->values[row].lane[to] = lanes->values[row].lane[from];
    }
}

/* A lane that ends its chain takes the longest that is left, so few sit idle. Lengths are public.
 */
static void advance(const hr_tweak *tweak, hr_address tree, uint32_t key_pair, uint8_t *values,
                    positions from, positions to) {
    uint8_t order[MAX_CHAINS];
    size_t n = tweak->n, total = by_length(&from, &to, HR_WOTS_CHAINS(n), order);
    walkers lanes = {0};
    uint32_t *chain = lanes.at.chain.lane, *step = lanes.at.step.lane;

    hr_addresses_fill(&lanes.at, hr_address_in(tree, HR_WOTS_CHAIN, key_pair));
    for (size_t started = 0, busy = 0; started < total || busy > 0;) {
        for (; started < total && busy < HR_LANES; started++, busy++) {
            chain[busy] = order[started];
            step[busy] = from.chain[chain[busy]];
            hr_rows_set(lanes.values, busy, values + chain[busy] * n, n);
        }
        uint32_t steps = HR_WOTS_STEPS;
        for (size_t i = 0; i < busy; i++) {
            steps = (uint32_t)hr_min(steps, to.chain[chain[i]] - step[i]);
        }
        tweak->walk(tweak, &lanes.at, busy, steps, lanes.values);
        hr_row_add(&lanes.at.step, steps);
        for (size_t i = busy; i-- > 0;) {
            if (step[i] == to.chain[chain[i]]) {
                hr_rows_get(lanes.values, i, values + chain[i] * n, n);
                move_lane(&lanes, --busy, i, n);
            }
        }
    }
}

void hr_wots_sign(const hr_tweak *tweak, hr_address tree, uint32_t key_pair, uint8_t *private_key,
                  const uint8_t *digest, uint8_t *signature) {
    advance(tweak, tree, key_pair, private_key, all_at(0), digits_of(digest, tweak->n));
    memcpy(signature, private_key, HR_WOTS_SIZE(tweak->n));
}

void hr_wots_recover(const hr_tweak *tweak, hr_address tree, uint32_t key_pair,
                     const uint8_t *signature, const uint8_t *digest, uint8_t *leaf) {
    uint8_t values[HR_WOTS_SIZE(HR_MAX_N)];
    memcpy(values, signature, HR_WOTS_SIZE(tweak->n));
    advance(tweak, tree, key_pair, values, digits_of(digest, tweak->n), all_at(HR_WOTS_STEPS));
    tweak->compress(tweak, hr_address_in(tree, HR_WOTS_PUBLIC_KEY, key_pair), values, leaf);
}
