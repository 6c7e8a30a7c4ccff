/* Sixteen lanes of Keccak, sliced by bits.
 *
 * AVX2 takes three instructions to rotate a 64-bit word, and one to rotate bytes. So each bit of a
 * word becomes a byte, which holds that bit of eight lanes. Bit z is in byte z / 4 of register
 * z % 4, and the registers' upper halves hold eight more lanes.
 */
#include "hash/kernels/cpu.h"

#ifdef HR_HAVE_AVX

#include <immintrin.h>

#include "hash/primitives.h"

#define TARGET __attribute__((target("avx2")))

enum { PARTS = 4 };

typedef uint64_t slice __attribute__((vector_size(32)));

typedef struct {
    slice part[PARTS];
} word;

#define IN_EACH_HALF(...) ((slice)_mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__))

HR_KERNEL_INLINE slice pick_bytes(slice x, slice order) {
    return (slice)_mm256_shuffle_epi8((__m256i)x, (__m256i)order);
}

/* Trades the bits of `b` under the mask for those of `a` that lie `distance` higher. */
HR_KERNEL_INLINE void trade_bits(slice *a, slice *b, unsigned distance, uint64_t mask) {
    slice differ = (*a >> distance ^ *b) & mask;
    *b ^= differ;
    *a ^= differ << distance;
}

HR_KERNEL_INLINE void trade_words(slice *a, slice *b) {
    slice low = (slice)_mm256_unpacklo_epi64((__m256i)*a, (__m256i)*b);
    *b = (slice)_mm256_unpackhi_epi64((__m256i)*a, (__m256i)*b);
    *a = low;
}

/* Slicing is a transposition. Each of these steps trades one bit of z for one of the lane's number,
 * and undoes itself. */

HR_KERNEL_INLINE void trade_z0(slice x[PARTS]) {
    trade_bits(&x[0], &x[1], 1, 0x5555555555555555);
    trade_bits(&x[2], &x[3], 1, 0x5555555555555555);
}

HR_KERNEL_INLINE void trade_z5(slice x[PARTS]) {
    trade_words(&x[0], &x[2]);
    trade_words(&x[1], &x[3]);
}

HR_KERNEL_INLINE void trade_z1(slice x[PARTS]) {
    trade_bits(&x[0], &x[2], 2, 0x3333333333333333);
    trade_bits(&x[1], &x[3], 2, 0x3333333333333333);
}

HR_KERNEL_INLINE slice trade_z2(slice x) {
    trade_bits(&x, &x, 28, 0x00000000f0f0f0f0);
    return x;
}

HR_KERNEL_INLINE void absorb(word *into, const hr_row rows[2]) {
    slice x[PARTS], order = IN_EACH_HALF(3, 7, 2, 6, 1, 5, 0, 4, 11, 15, 10, 14, 9, 13, 8, 12);
    HR_UNROLLED for (size_t i = 0; i < PARTS; i++) {
        x[i] = (slice)_mm256_loadu_si256((const void *)(rows[i / 2].lane + 8 * (i % 2)));
    }
    trade_z0(x);
    trade_z5(x);
    trade_z1(x);
    HR_UNROLLED for (size_t i = 0; i < PARTS; i++) {
        into->part[i] ^= pick_bytes(trade_z2(x[i]), order);
    }
}

HR_KERNEL_INLINE void squeeze(const word *from, hr_row rows[2]) {
    slice x[PARTS], order = IN_EACH_HALF(6, 4, 2, 0, 7, 5, 3, 1, 14, 12, 10, 8, 15, 13, 11, 9);
    HR_UNROLLED for (size_t i = 0; i < PARTS; i++) {
        x[i] = trade_z2(pick_bytes(from->part[i], order));
    }
    trade_z1(x);
    trade_z5(x);
    trade_z0(x);
    HR_UNROLLED for (size_t i = 0; i < PARTS; i++) {
        _mm256_storeu_si256((void *)(rows[i / 2].lane + 8 * (i % 2)), (__m256i)x[i]);
    }
}

/* One part of a word that is the same in every lane. */
HR_KERNEL_INLINE slice spread(uint64_t value, size_t part) {
    slice order = IN_EACH_HALF(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
    slice bits = (slice){0} + (0x1001100110011001u << part);
    slice found = pick_bytes((slice){0} + value, order) & bits;
    return (slice)_mm256_cmpeq_epi8((__m256i)found, (__m256i)bits);
}

/* The part of a word from which a rotation fills `part`. */
HR_KERNEL_ROUNDS size_t source_of(size_t part, unsigned bits) {
    return (part - bits) % PARTS;
}

/* Moves that source into place. The instruction wants a literal, and unrolling leaves one case. */
HR_KERNEL_ROUNDS slice rotate_into(size_t part, unsigned bits, slice source) {
#define BY(bytes) \
    case bytes:   \
        return (slice)_mm256_alignr_epi8((__m256i)source, (__m256i)source, 16 - bytes)
    switch ((bits + PARTS - 1 - part) / PARTS) {
        BY(1);
        BY(2);
        BY(3);
        BY(4);
        BY(5);
        BY(6);
        BY(7);
        BY(8);
        BY(9);
        BY(10);
        BY(11);
        BY(12);
        BY(13);
        BY(14);
        BY(15);
    default:
        return source;
    }
#undef BY
}

/* Word (x, y) is at x + 5y. */
typedef struct {
    word at[25], parity[5];
} state;

/* Computes the first `height` values of y, and their parities for the next round. */
HR_KERNEL_ROUNDS void apply_round(state *restrict out, const state *restrict in, uint64_t constant,
                                  size_t height) {
    word theta[5];
    HR_UNROLLED for (size_t i = 0; i < 5 * PARTS; i++) {
        size_t x = i / PARTS, part = i % PARTS;
        theta[x].part[part] =
            in->parity[(x + 4) % 5].part[part] ^
            rotate_into(part, 1, in->parity[(x + 1) % 5].part[source_of(part, 1)]);
    }
    HR_UNROLLED for (size_t part = 0; part < PARTS; part++) {
        slice parity[5] = {0}, row[5];
        HR_UNROLLED for (size_t y = 0; y < height; y++) {
            HR_UNROLLED for (size_t x = 0; x < 5; x++) {
                size_t column = (x + 3 * y) % 5; /* Pi brings (column, x) to (x, y). */
                unsigned bits = HR_KECCAK_ROTATIONS[x][column];
                size_t from = source_of(part, bits);
                row[x] = rotate_into(part, bits,
                                     in->at[column + 5 * x].part[from] ^ theta[column].part[from]);
            }
            HR_UNROLLED for (size_t x = 0; x < 5; x++) {
                slice next = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
                if (x == 0 && y == 0 && part != 2) { /* No constant has a bit in that part. */
                    next ^= spread(constant, part);
                }
                out->at[x + 5 * y].part[part] = next;
                parity[x] ^= next;
                /* Or GCC puts off these sums to the end, and spills every term. */
                __asm__("" : "+x"(parity[x]));
            }
        }
        HR_UNROLLED for (size_t x = 0; x < 5; x++) {
            out->parity[x].part[part] = parity[x];
        }
    }
}

__attribute__((no_sanitize("address", "undefined"))) TARGET static HR_NOINLINE void
whole_round(state *restrict out, const state *restrict in, size_t round) {
    apply_round(out, in, hr_keccak_round_constants[round], 5);
}

/* With `only_five`, the other words are left with no meaning. */
HR_KERNEL_ROUNDS void permute(state *self, bool only_five) {
    state between;
    for (size_t x = 0; x < 5; x++) {
        HR_UNROLLED for (size_t part = 0; part < PARTS; part++) {
            const word *column = self->at + x;
            self->parity[x].part[part] = column[0].part[part] ^ column[5].part[part] ^
                                         column[10].part[part] ^ column[15].part[part] ^
                                         column[20].part[part];
        }
    }
    for (size_t round = 0; round < 22; round += 2) {
        whole_round(&between, self, round);
        whole_round(self, &between, round + 1);
    }
    whole_round(&between, self, 22);
    if (only_five) {
        apply_round(self, &between, hr_keccak_round_constants[23], 1);
    } else {
        whole_round(self, &between, 23);
    }
}

TARGET void hr_avx2_sliced_keccak(const hr_lanes *lanes, size_t count, hr_row *digests,
                                  size_t size) {
    size_t block_rows = HR_ROWS(hr_hash_block_size(lanes->prefix->id));
    state self;
    (void)count;

    for (size_t i = 0; i < 25; i++) {
        HR_UNROLLED for (size_t part = 0; part < PARTS; part++) {
            self.at[i].part[part] = spread(lanes->prefix->state.keccak[i], part);
        }
    }
    for (size_t row = 0; row < lanes->row_count; row += block_rows) {
        for (size_t i = 0; i < block_rows / 2; i++) {
            absorb(&self.at[i], lanes->rows + row + 2 * i);
        }
        permute(&self, row + block_rows == lanes->row_count && size <= 5 * 8);
    }
    for (size_t i = 0; i < size / 8; i++) {
        squeeze(&self.at[i], digests + 2 * i);
    }
}

#endif
