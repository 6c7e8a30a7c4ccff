#include "tree/merkle.h"

#include "bytes.h"

void hr_merkle_level(const hr_tweak *tweak, hr_address first, size_t count, const uint8_t *children,
                     uint8_t *parents) {
    size_t n = tweak->n;
    hr_addresses addresses;
    hr_row nodes[HR_ROWS(2 * HR_MAX_N)];

    hr_addresses_fill(&addresses, first);
    for (size_t done = 0; done < count; done += HR_LANES) {
        size_t batch = hr_min(count - done, HR_LANES);
        hr_row_count(&addresses.index, first.index + (uint32_t)done, 1);
        hr_rows_load(nodes, batch, children + 2 * done * n, 2 * n);
        tweak->join(tweak, &addresses, batch, nodes, nodes);
        hr_rows_store(nodes, batch, parents + done * n, n);
    }
}

void hr_merkle_climb(const hr_tweak *tweak, hr_address tree, uint32_t height,
                     const hr_merkle_path *paths, size_t count, uint8_t *nodes) {
    size_t n = tweak->n;
    hr_addresses addresses;
    hr_row pairs[HR_ROWS(2 * HR_MAX_N)], *right = pairs + HR_ROWS(n);

    hr_addresses_fill(&addresses, tree);
    hr_rows_load(pairs, count, nodes, n);
    for (uint32_t level = 0; level < height; level++) {
        memcpy(right, pairs, HR_ROWS(n) * sizeof *pairs);
        for (size_t i = 0; i < count; i++) {
            hr_row *sibling = paths[i].leaf >> level & 1 ? pairs : right;
            hr_rows_set(sibling, i, paths[i].siblings + level * n, n);
            addresses.index.lane[i] = paths[i].leaf >> (level + 1);
        }
        hr_row_fill(&addresses.height, level + 1);
        tweak->join(tweak, &addresses, count, pairs, pairs);
    }
    hr_rows_store(pairs, count, nodes, n);
}
