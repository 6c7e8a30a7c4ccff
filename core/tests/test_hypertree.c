/* Keys of several layers: boundaries, jumps and caches. The expected values are ours, from a build
 * that matched the liboqs and Botan vectors. They must never change, or the upper one-time keys of
 * existing keys would sign new children. */
#include "check.h"

static hashroot_stateful_key *new_key(const char *name) {
    hashroot_stateful_key *key;
    size_t size = hashroot_stateful_seed_size(name);
    uint8_t *seed = counting_bytes(size);
    CHECK(hashroot_stateful_new(name, seed, size, &key) == HASHROOT_OK);
    free(seed);
    return key;
}

static bool prepare(hashroot_stateful_key *key, uint64_t index) {
    bool changed;
    CHECK(hashroot_stateful_prepare(key, index, NULL, NULL, &changed) == HASHROOT_OK);
    return changed;
}

/* Returns the signature's fingerprint. */
static uint64_t sign_validly(const hashroot_stateful_key *key, const char *scheme, uint64_t index) {
    size_t key_size = hashroot_stateful_public_key_size(key);
    size_t size = hashroot_stateful_signature_size(key);
    uint8_t *public_key = counting_bytes(key_size), *signature = counting_bytes(size);
    CHECK(hashroot_stateful_public_key(key, public_key, key_size) == HASHROOT_OK);
    CHECK(hashroot_stateful_sign(key, index, NULL, 0, signature, size) == HASHROOT_OK);
    CHECK(hashroot_verify(scheme, public_key, key_size, NULL, 0, signature, size) == HASHROOT_OK);
    uint64_t seen = fingerprint(signature, size);
    signature[size / 2] ^= 1;
    CHECK(hashroot_verify(scheme, public_key, key_size, NULL, 0, signature, size) ==
          HASHROOT_BAD_SIGNATURE);
    free(public_key);
    free(signature);
    return seen;
}

static bool cancel_late(void *context, uint64_t done, uint64_t total) {
    (void)context;
    return done < total;
}

/* The set's bottom trees have 32 leaves. */
static void check_set(const char *scheme, const char *name, uint64_t expected_last) {
    hashroot_stateful_key *key = new_key(name), *restored = new_key(name);
    uint64_t last = hashroot_stateful_capacity(key) - 1;
    size_t cache_size = hashroot_stateful_cache_size(key);
    uint8_t *cache = counting_bytes(cache_size);
    bool changed;

    CHECK(prepare(key, 0) && !prepare(key, 31));
    CHECK(hashroot_stateful_export_cache(key, cache, cache_size) == HASHROOT_OK);
    CHECK(hashroot_stateful_prepare(key, 32, cancel_late, NULL, &changed) == HASHROOT_CANCELLED);
    uint64_t before_boundary = sign_validly(key, scheme, 31);
    CHECK(prepare(key, 32));
    sign_validly(key, scheme, 32);
    CHECK(prepare(key, last));
    CHECK(sign_validly(key, scheme, last) == expected_last);
    CHECK(hashroot_stateful_prepare(key, last + 1, NULL, NULL, &changed) == HASHROOT_BAD_INDEX);

    CHECK(hashroot_stateful_load_cache(key, cache, cache_size) == HASHROOT_OK);
    CHECK(hashroot_stateful_load_cache(restored, cache, cache_size) == HASHROOT_OK);
    CHECK(sign_validly(key, scheme, 31) == before_boundary);
    CHECK(sign_validly(restored, scheme, 31) == before_boundary);
    free(cache);
    hashroot_stateful_free(key);
    hashroot_stateful_free(restored);
}

static void test_sha2_sets(void) {
    check_set("XMSSMT", "XMSSMT-SHA2_20/4_192", 0x19df7af3fbe5f39f);
    check_set("HSS", "HSS-SHA256_H5_W2_H5_W4", 0xe78f32e2089888e7);
    check_set("HSS", "HSS-SHA256_M24_H5_W8_H5_W1_H5_W2", 0x14f55f6e6ac52d8c);
}

static void test_shake_set(void) {
    check_set("HSS", "HSS-SHAKE_M32_H5_W1_H5_W2", 0xa6c30dd6af970c5d);
}

int main(void) {
    on_each_kernel(test_sha2_sets);
    on_each_kernel(test_shake_set);
    check_set("HSS", "HSS-SHAKE_M24_H5_W2_H5_W1", 0x4b29b2aac1ff756f);
    return 0;
}
