/* Flips one bit of one hash while a key crosses a subtree boundary. The key must refuse, stay as it
 * was, and afterwards reach exactly what a faultless run gives.
 *
 * The linker's --wrap sends the library's calls through the functions below.
 */
#include <stdatomic.h>

#include "check.h"

typedef enum { SINGLE_HASH, LANES, KINDS } call_kind;

static atomic_long calls[KINDS];
static long faulty_call[KINDS];

static bool is_faulty(call_kind kind) {
    return atomic_fetch_add(&calls[kind], 1) + 1 == faulty_call[kind];
}

void __real_hr_hash_final(const hr_hash *hash, uint8_t *out, size_t size);
void __wrap_hr_hash_final(const hr_hash *hash, uint8_t *out, size_t size) {
    __real_hr_hash_final(hash, out, size);
    out[0] ^= is_faulty(SINGLE_HASH);
}

void __real_hr_lanes_hash(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size);
void __wrap_hr_lanes_hash(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size) {
    __real_hr_lanes_hash(lanes, count, digests, size);
    digests[0].lane[count - 1] ^= is_faulty(LANES);
}

void __real_hr_lanes_walk(const hr_lanes *lanes, size_t count, size_t offset, uint32_t steps,
                          hr_row *values, size_t size);
void __wrap_hr_lanes_walk(const hr_lanes *lanes, size_t count, size_t offset, uint32_t steps,
                          hr_row *values, size_t size) {
    __real_hr_lanes_walk(lanes, count, offset, steps, values, size);
    values[0].lane[count - 1] ^= is_faulty(LANES);
}

enum { NEXT_SUBTREE = 32 };

typedef struct {
    hashroot_stateful_key *key;
    size_t cache_size;
    uint8_t *before, *after, *scratch;
} crossing;

/* Crosses from the first subtree with a fault in the given call, if not 0. Counts those calls. */
static hashroot_status cross(const crossing *run, call_kind kind, long call, long *count) {
    bool changed;
    CHECK(hashroot_stateful_load_cache(run->key, run->before, run->cache_size) == HASHROOT_OK);
    calls[kind] = 0;
    faulty_call[kind] = call;
    hashroot_status status =
        hashroot_stateful_prepare(run->key, NEXT_SUBTREE, NULL, NULL, &changed);
    faulty_call[kind] = 0;
    *count = calls[kind];
    CHECK(changed == (status == HASHROOT_OK));
    CHECK(hashroot_stateful_export_cache(run->key, run->scratch, run->cache_size) == HASHROOT_OK);
    return status;
}

/* Both ends of each computation, where identifiers are derived and the parent signs, get a fault in
 * every `end_stride`th call. The leaves between get a few. */
static void inject(const crossing *run, call_kind kind, long end_calls, long end_stride) {
    long total, count;
    CHECK(cross(run, kind, 0, &total) == HASHROOT_OK);
    memcpy(run->after, run->scratch, run->cache_size);

    long each = total / 2;
    for (long call = 0; call < total; call++) {
        long from_end = each - 1 - call % each;
        bool at_an_end = call % each < 2 || (from_end < end_calls && from_end % end_stride == 0);
        if (at_an_end || call % (total / 5) == 0) {
            CHECK(cross(run, kind, call + 1, &count) == HASHROOT_FAULT);
            CHECK(memcmp(run->scratch, run->before, run->cache_size) == 0);
        }
    }
    CHECK(cross(run, kind, 0, &count) == HASHROOT_OK);
    CHECK(memcmp(run->scratch, run->after, run->cache_size) == 0);
}

static crossing start(const char *name) {
    size_t seed_size = hashroot_stateful_seed_size(name);
    uint8_t *seed = counting_bytes(seed_size);
    crossing run;
    bool changed;
    CHECK(hashroot_stateful_new(name, seed, seed_size, &run.key) == HASHROOT_OK);
    CHECK(hashroot_stateful_prepare(run.key, 0, NULL, NULL, &changed) == HASHROOT_OK);
    run.cache_size = hashroot_stateful_cache_size(run.key);
    run.before = counting_bytes(run.cache_size);
    run.after = counting_bytes(run.cache_size);
    run.scratch = counting_bytes(run.cache_size);
    CHECK(hashroot_stateful_export_cache(run.key, run.before, run.cache_size) == HASHROOT_OK);
    free(seed);
    return run;
}

static void finish(crossing *run) {
    hashroot_stateful_free(run->key);
    free(run->before);
    free(run->after);
    free(run->scratch);
}

int main(void) {
    crossing hss = start("HSS-SHA256_M24_H5_W1_H5_W1");
    inject(&hss, SINGLE_HASH, 8, 1);
    inject(&hss, LANES, 40, 1);
    finish(&hss);

    crossing xmssmt = start("XMSSMT-SHA2_20/4_192");
    inject(&xmssmt, LANES, 120, 30);
    finish(&xmssmt);
    return 0;
}
