#include "hash/rows.h"

void hr_rows_load(hr_row *rows, size_t count, const uint8_t *values, size_t size) {
    memset(rows, 0, HR_ROWS(size) * sizeof *rows);
    for (size_t lane = 0; lane < count; lane++) {
        hr_rows_set(rows, lane, values + lane * size, size);
    }
}

void hr_rows_store(const hr_row *rows, size_t count, uint8_t *values, size_t size) {
    for (size_t lane = 0; lane < count; lane++) {
        hr_rows_get(rows, lane, values + lane * size, size);
    }
}
