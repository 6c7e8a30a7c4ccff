/* Links the verifiers without the signing code, and gives them junk for every parameter set. */
#include "check.h"
#include "hss/params.h"
#include "slh_dsa/params.h"
#include "xmss/params.h"

static void check_xmss(hr_xmss_variant variant, uint32_t type, size_t key_size,
                       size_t signature_size) {
    uint8_t *key = counting_bytes(key_size), *signature = counting_bytes(signature_size);
    if (key_size >= 4) {
        hr_store_be32(key, type);
    }
    if (signature_size >= 4) {
        hr_store_be32(signature, 1023);
    }
    CHECK((variant == HR_XMSS_SINGLE_TREE ? hashroot_xmss_verify : hashroot_xmssmt_verify)(
              key, key_size, NULL, 0, signature, signature_size) == HASHROOT_BAD_SIGNATURE);
    free(key);
    free(signature);
}

/* Every type number is in place if there is room for it, so that the junk gets as far as it can. */
static void check_hss(const hr_lms_params *params, size_t key_size, size_t signature_size) {
    uint8_t *key = counting_bytes(key_size), *signature = counting_bytes(signature_size);
    size_t tree_type_offset = 12 + hr_lmots_signature_size(params);
    if (key_size >= 12) {
        hr_store_be32(key, 1);
        hr_store_be32(key + 4, params->tree_type);
        hr_store_be32(key + 8, params->one_time_type);
    }
    if (signature_size >= tree_type_offset + 4) {
        hr_store_be64(signature, 31);
        hr_store_be32(signature + 8, params->one_time_type);
        hr_store_be32(signature + tree_type_offset, params->tree_type);
    }
    CHECK(hashroot_hss_verify(key, key_size, NULL, 0, signature, signature_size) ==
          HASHROOT_BAD_SIGNATURE);
    free(key);
    free(signature);
}

static void check_slh_dsa(const char *name, size_t key_size, size_t signature_size) {
    uint8_t *key = counting_bytes(key_size), *signature = counting_bytes(signature_size);
    CHECK(hashroot_slh_dsa_verify(name, key, key_size, NULL, 0, signature, signature_size) ==
          HASHROOT_BAD_SIGNATURE);
    free(key);
    free(signature);
}

static void check_xmss_sets(hr_xmss_variant variant, unsigned expected_count) {
    unsigned count = 0;
    for (uint32_t type = 0; type < 64; type++) {
        hr_xmss_params params;
        bool known = hr_xmss_params_by_type(variant, type, &params);
        size_t key_size = known ? hr_xmss_public_key_size(&params) : 68;
        size_t size = known ? hr_xmss_signature_size(&params) : 2500;
        for (size_t shorter = 0; shorter < key_size; shorter++) {
            check_xmss(variant, type, shorter, size);
            check_xmss(variant, type, key_size, shorter);
        }
        check_xmss(variant, type, key_size, size - 1);
        check_xmss(variant, type, key_size, size);
        count += known;
    }
    CHECK(count == expected_count);
}

static void test_xmss(void) {
    check_xmss_sets(HR_XMSS_SINGLE_TREE, 21);
    check_xmss_sets(HR_XMSS_MULTI_TREE, 56);
}

static void test_hss(void) {
    unsigned count = 0;
    for (uint32_t types = 0; types < 32 * 32; types++) {
        hr_lms_params params;
        if (!hr_lms_params_by_types(types / 32, types % 32, &params)) {
            continue;
        }
        size_t key_size = 4 + hr_lms_public_key_size(&params);
        size_t size = 4 + hr_lms_signature_size(&params);
        for (size_t shorter = 0; shorter < key_size; shorter++) {
            check_hss(&params, shorter, size);
            check_hss(&params, key_size, shorter);
        }
        check_hss(&params, key_size, size - 1);
        check_hss(&params, key_size, size);
        count++;
    }
    CHECK(count == 80);
}

static void test_slh_dsa(void) {
    for (unsigned i = 0; i < 12; i++) {
        char name[32];
        snprintf(name, sizeof name, "HashSLH-DSA-%s-%u%c", i < 6 ? "SHA2" : "SHAKE",
                 128 + 64 * (i % 3), "sf"[i % 2]);
        const char *pure = name + strlen("Hash");
        const hr_slh_params *params = hr_slh_params_by_name(pure);
        size_t key_size = 2 * params->n, size = hr_slh_signature_size(params);
        check_slh_dsa(name, 0, 0);
        check_slh_dsa(name, key_size - 1, size);
        check_slh_dsa(name, key_size, size - 1);
        check_slh_dsa(name, key_size, size);
        check_slh_dsa(pure, key_size, size);
    }
}

int main(void) {
    test_xmss();
    test_hss();
    test_slh_dsa();
    return 0;
}
