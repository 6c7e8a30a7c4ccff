/* wolfCrypt at its fastest, with only the hash-based schemes. */
#define WOLFCRYPT_ONLY
#define SINGLE_THREADED

#ifdef __x86_64__
#define WOLFSSL_X86_64_BUILD
#define USE_INTEL_SPEEDUP
#endif

#define WOLFSSL_SHA512
#define WOLFSSL_SHA3
#define WOLFSSL_SHAKE128
#define WOLFSSL_SHAKE256

#define WOLFSSL_HAVE_XMSS
#define WOLFSSL_XMSS_LARGE_SECRET_KEY

/* These caches hold the whole of a tree of height 10, as ours does. */
#define WOLFSSL_HAVE_LMS
#define WOLFSSL_LMS_SHAKE256
#define WOLFSSL_LMS_ROOT_LEVELS 10
#define WOLFSSL_LMS_CACHE_BITS 10

#define WOLFSSL_HAVE_SLHDSA
#define WOLFSSL_SLHDSA_SHA2

#define NO_AES
#define NO_CERTS
#define NO_DES3
#define NO_DH
#define NO_DSA
#define NO_MD5
#define NO_PWDBASED
#define NO_RSA
#define NO_SHA
