#include "slh_dsa/hashes.h"

#include "bytes.h"

enum { FULL_ADDRESS_SIZE = 32, COMPRESSED_ADDRESS_SIZE = 22 };

/* The three words that end an address. */
enum { KEY_PAIR_FROM_END = 12, HEIGHT_FROM_END = 8, INDEX_FROM_END = 4 };

/* Writes all but those three. The SHA-2 sets shorten it, so that F fits in one block. */
static void encode_tree(const hr_slh_hashes *hashes, uint32_t layer, uint64_t tree,
                        hr_address_type type, uint8_t *out) {
    if (hashes->address_size == COMPRESSED_ADDRESS_SIZE) {
        out[0] = (uint8_t)layer;
        hr_store_be64(out + 1, tree);
        out[9] = (uint8_t)type;
    } else {
        hr_store_be32(out, layer);
        hr_store_be32(out + 4, 0);
        hr_store_be64(out + 8, tree);
        hr_store_be32(out + 16, type);
    }
}

void hr_slh_start_lanes(const hr_slh_hashes *hashes, const hr_hash *prefix,
                        const hr_addresses *addresses, size_t size, hr_lanes *lanes, hr_row *rows) {
    size_t end = hashes->address_size;
    uint8_t shared[FULL_ADDRESS_SIZE - KEY_PAIR_FROM_END] = {0};
    const hr_row own[] = {addresses->key_pair, addresses->height, addresses->index};

    hr_lanes_init(lanes, rows, prefix, end + size);
    encode_tree(hashes, addresses->layer, addresses->tree, addresses->type, shared);
    hr_rows_fill(hr_lanes_input(lanes), shared, sizeof shared);
    hr_lanes_put(lanes, end - KEY_PAIR_FROM_END, own, KEY_PAIR_FROM_END);
}

void hr_slh_t(const hr_slh_hashes *hashes, hr_address address, const uint8_t *values, size_t count,
              uint8_t *out) {
    uint8_t encoded[FULL_ADDRESS_SIZE], *end = encoded + hashes->address_size;
    hr_hash hash = hashes->h;
    encode_tree(hashes, address.layer, address.tree, address.type, encoded);
    hr_store_be32(end - KEY_PAIR_FROM_END, address.key_pair);
    hr_store_be32(end - HEIGHT_FROM_END, address.height);
    hr_store_be32(end - INDEX_FROM_END, address.index);
    hr_hash_update(&hash, encoded, hashes->address_size);
    hr_hash_update(&hash, values, count * hashes->tweak.n);
    hr_hash_final(&hash, out, hashes->tweak.n);
}

static void walk(const hr_tweak *tweak, const hr_addresses *addresses, size_t count, uint32_t steps,
                 hr_row *values) {
    const hr_slh_hashes *hashes = (const hr_slh_hashes *)tweak;
    size_t n = tweak->n;
    hr_row rows[HR_SHORT_MESSAGE_ROWS];
    hr_lanes f;

    hr_slh_start_lanes(hashes, &hashes->f, addresses, n, &f, rows);
    hr_lanes_walk(&f, count, hashes->address_size, steps, values, n);
}

void hr_slh_f(const hr_slh_hashes *hashes, const hr_addresses *addresses, size_t count,
              hr_row *values) {
    walk(&hashes->tweak, addresses, count, 1, values);
}

static void join(const hr_tweak *tweak, const hr_addresses *addresses, size_t count,
                 const hr_row *pairs, hr_row *parents) {
    const hr_slh_hashes *hashes = (const hr_slh_hashes *)tweak;
    hr_row rows[HR_SHORT_MESSAGE_ROWS];
    hr_lanes h;

    hr_slh_start_lanes(hashes, &hashes->h, addresses, 2 * tweak->n, &h, rows);
    hr_lanes_put(&h, hashes->address_size, pairs, 2 * tweak->n);
    hr_lanes_hash(&h, count, parents, tweak->n);
}

static void compress(const hr_tweak *tweak, hr_address address, uint8_t *public_key,
                     uint8_t *leaf) {
    hr_slh_t((const hr_slh_hashes *)tweak, address, public_key, HR_WOTS_CHAINS(tweak->n), leaf);
}

static void start(hr_hash *hash, hr_hash_id id, const uint8_t *public_seed, size_t n) {
    hr_hash_init(hash, id);
    hr_hash_update(hash, public_seed, n);
    if (id != HR_SHAKE256) {
        hr_hash_update_number(hash, 0, hr_hash_block_size(id) - n);
    }
}

void hr_slh_hashes_init(hr_slh_hashes *hashes, const hr_slh_params *params,
                        const uint8_t *public_seed) {
    hashes->tweak = (hr_tweak){.n = params->n, .walk = walk, .join = join, .compress = compress};
    hashes->address_size =
        params->chain_hash == HR_SHAKE256 ? FULL_ADDRESS_SIZE : COMPRESSED_ADDRESS_SIZE;
    start(&hashes->f, params->chain_hash, public_seed, params->n);
    start(&hashes->h, params->tree_hash, public_seed, params->n);
}
