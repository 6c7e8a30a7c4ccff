/* What ctypes cannot do for wolfCrypt: know the sizes of its structures, and keep a stateful key's
 * state without a call back into Python. The state stays in memory, so no disk is timed. */
#include <string.h>

#include <wolfssl/wolfcrypt/settings.h>

#include <wolfssl/version.h>
#include <wolfssl/wolfcrypt/wc_lms.h>
#include <wolfssl/wolfcrypt/wc_slhdsa.h>
#include <wolfssl/wolfcrypt/wc_xmss.h>

const char *const peer_version = LIBWOLFSSL_VERSION_STRING;
const size_t peer_size_of_Rng = sizeof(WC_RNG);
const size_t peer_size_of_LmsKey = sizeof(LmsKey);
const size_t peer_size_of_XmssKey = sizeof(XmssKey);
const size_t peer_size_of_SlhDsaKey = sizeof(SlhDsaKey);

int peer_write_LmsKey(const byte *state, word32 size, void *store) {
    memcpy(store, state, size);
    return WC_LMS_RC_SAVED_TO_NV_MEMORY;
}

int peer_read_LmsKey(byte *state, word32 size, void *store) {
    memcpy(state, store, size);
    return WC_LMS_RC_READ_TO_MEMORY;
}

enum wc_XmssRc peer_write_XmssKey(const byte *state, word32 size, void *store) {
    memcpy(store, state, size);
    return WC_XMSS_RC_SAVED_TO_NV_MEMORY;
}

enum wc_XmssRc peer_read_XmssKey(byte *state, word32 size, void *store) {
    memcpy(state, store, size);
    return WC_XMSS_RC_READ_TO_MEMORY;
}
