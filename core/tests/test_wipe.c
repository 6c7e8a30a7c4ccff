/* Runs each operation on a stack of our own, then searches that stack for the secret seeds. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>

#include "check.h"

/* Both secret seeds are this byte over and over, which reads the same in either byte order. */
enum { SECRET = 0xa7, PAINT = 0x5c, STACK_SIZE = 1 << 20 };

static uint8_t output[17088];

static void use_stateful(const char *name, size_t secret_size) {
    static uint8_t seed[96];
    hashroot_stateful_key *key;
    bool changed;
    memset(seed, 0, sizeof seed);
    memset(seed, SECRET, secret_size);
    CHECK(hashroot_stateful_new(name, seed, hashroot_stateful_seed_size(name), &key) ==
          HASHROOT_OK);
    CHECK(hashroot_stateful_prepare(key, 0, NULL, NULL, &changed) == HASHROOT_OK);
    CHECK(hashroot_stateful_sign(key, 0, NULL, 0, output, hashroot_stateful_signature_size(key)) ==
          HASHROOT_OK);
    CHECK(hashroot_stateful_public_key(key, output, hashroot_stateful_public_key_size(key)) ==
          HASHROOT_OK);
    hashroot_stateful_free(key);
}

static void *use_xmss(void *unused) {
    use_stateful("XMSSMT-SHA2_20/4_256", 64);
    return unused;
}

static void *use_hss(void *unused) {
    use_stateful("HSS-SHA256_H5_W4", 32);
    use_stateful("HSS-SHA256_H5_W4_H5_W4", 48);
    return unused;
}

static void *use_slh_dsa(void *unused) {
    static const char NAME[] = "SLH-DSA-SHA2-128f";
    static uint8_t seed[48], key[64];
    memset(seed, SECRET, 32);
    CHECK(hashroot_slh_dsa_keygen(NAME, seed, sizeof seed, key, sizeof key) == HASHROOT_OK);
    CHECK(hashroot_slh_dsa_sign(NAME, key, sizeof key, NULL, 0, NULL, 0, output, sizeof output) ==
          HASHROOT_OK);
    return unused;
}

/* Sixteen of its WOTS+ public keys at once make the deepest stack of all. */
static void *use_wide_slh_dsa(void *unused) {
    static uint8_t seed[96], key[128];
    memset(seed, SECRET, 64);
    CHECK(hashroot_slh_dsa_keygen("SLH-DSA-SHAKE-256f", seed, sizeof seed, key, sizeof key) ==
          HASHROOT_OK);
    CHECK(hashroot_slh_dsa_keygen("SLH-DSA-SHA2-256f", seed, sizeof seed, key, sizeof key) ==
          HASHROOT_OK);
    return unused;
}

/* Secrets derived from the seeds look like nothing in particular. So the deepest that the stack was
 * used must be the wipe's own zeros, give or take the frames that wrote them. */
static void check_wipe_went_deepest(const uint8_t *stack) {
    enum { WINDOW = 8192, WIPERS_FRAMES = 512 };
    size_t deepest = 0, written = 0;
    while (stack[deepest] == PAINT) {
        deepest++;
    }
    for (size_t i = deepest; i < deepest + WINDOW; i++) {
        written += stack[i] != 0 && stack[i] != PAINT;
    }
    CHECK(written < WIPERS_FRAMES);
}

static void check_leaves_no_secret(void *(*operation)(void *)) {
    static _Alignas(4096) uint8_t stack[STACK_SIZE];
    pthread_attr_t attributes;
    pthread_t thread;
    memset(stack, PAINT, sizeof stack);
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, stack, sizeof stack) == 0);
    CHECK(pthread_create(&thread, &attributes, operation, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    CHECK(pthread_attr_destroy(&attributes) == 0);

    for (size_t i = 0, run = 0; i < sizeof stack; i++) {
        run = stack[i] == SECRET ? run + 1 : 0;
        CHECK(run < 8);
    }
    check_wipe_went_deepest(stack);
}

static void test_no_secret_is_left(void) {
    check_leaves_no_secret(use_xmss);
    check_leaves_no_secret(use_hss);
    check_leaves_no_secret(use_slh_dsa);
    check_leaves_no_secret(use_wide_slh_dsa);
}

int main(void) {
    on_each_kernel(test_no_secret_is_left);
    return 0;
}
