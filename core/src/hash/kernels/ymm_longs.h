/* Four 64-bit lanes in a 256-bit register. The first of two rows holds the high halves. */

typedef uint64_t longs __attribute__((vector_size(32)));

HR_KERNEL_INLINE longs widen(const uint32_t *in) {
    return (longs)_mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)in));
}

HR_KERNEL_INLINE longs load_longs(const hr_row rows[2], size_t first) {
    return widen(rows[0].lane + first) << 32 | widen(rows[1].lane + first);
}

HR_KERNEL_INLINE void store_longs(hr_row rows[2], size_t first, longs x) {
    __m256i halves =
        _mm256_permutevar8x32_epi32((__m256i)x, _mm256_setr_epi32(1, 3, 5, 7, 0, 2, 4, 6));
    _mm_storeu_si128((void *)(rows[0].lane + first), _mm256_castsi256_si128(halves));
    _mm_storeu_si128((void *)(rows[1].lane + first), _mm256_extracti128_si256(halves, 1));
}

HR_KERNEL_INLINE longs swap_bytes(longs x) {
    __m128i order = _mm_set_epi64x(0x08090a0b0c0d0e0f, 0x0001020304050607);
    return (longs)_mm256_shuffle_epi8((__m256i)x, _mm256_broadcastsi128_si256(order));
}
