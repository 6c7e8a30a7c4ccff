#include "hash/kernels/cpu.h"

#if defined(HR_HAVE_SHA_NI)

#include <cpuid.h>

/* The registers that the operating system saves, as bits of XCR0. */
enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };

static bool has(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

unsigned hr_cpu_features(void) {
    unsigned basic, extended, saved = 0, a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &basic, &d) || !__get_cpuid_count(7, 0, &a, &extended, &c, &d)) {
        return 0;
    }
    if (has(basic, bit_OSXSAVE | bit_AVX)) {
        __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    }
    bool sha = has(basic, bit_SSE4_1) && has(extended, bit_SHA);
    bool avx2 = has(saved, YMM_STATE) && has(extended, bit_AVX2);
    bool avx512 =
        avx2 && has(saved, ZMM_STATE) && has(extended, bit_AVX512F | bit_AVX512BW | bit_AVX512VL);
    return (sha ? HR_CPU_SHA : 0u) | (avx2 ? HR_CPU_AVX2 : 0u) | (avx512 ? HR_CPU_AVX512 : 0u);
}

#elif defined(HR_HAVE_ARM_SHA2)

#include <sys/auxv.h>

unsigned hr_cpu_features(void) {
    return getauxval(AT_HWCAP) & HWCAP_SHA2 ? HR_CPU_SHA : 0;
}

#else

unsigned hr_cpu_features(void) {
    return 0;
}

#endif
