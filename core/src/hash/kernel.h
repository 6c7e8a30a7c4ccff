/* A kernel is the hashing code for one kind of processor. All kernels give the same bytes. */
#ifndef HR_HASH_KERNEL_H
#define HR_HASH_KERNEL_H

#include <stdbool.h>

#include "hash/lanes.h"

typedef void hr_sha256_function(uint32_t state[8], const uint8_t *blocks, size_t count);

/* Does the work of hr_lanes_hash. */
typedef void hr_lanes_function(const hr_lanes *lanes, size_t count, hr_row *digests, size_t size);

/* Does the work of hr_lanes_walk for a value at byte `start` of the rows, or else returns false. */
typedef bool hr_walk_function(const hr_lanes *lanes, size_t count, size_t start, uint32_t steps,
                              hr_row *values, size_t size);

typedef struct {
    const char *name;
    unsigned needs; /* of hr_cpu_features */
    hr_sha256_function *sha256_blocks;
    /* Where one is NULL, the lanes are hashed one by one. */
    hr_lanes_function *sha256_lanes, *sha512_lanes, *keccak_lanes;
    hr_walk_function *sha256_walk; /* may be NULL */
} hr_kernel;

/* The fastest that the processor supports, unless another was selected. */
const hr_kernel *hr_kernel_in_use(void);

/* For tests and benchmarks; it affects all threads. False if there is no such kernel here. */
bool hr_kernel_select(const char *name);

#endif
