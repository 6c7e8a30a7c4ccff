#include "wipe.h"

#include <string.h>

#include "compiler.h"

/* Deeper than any call that handles a secret. */
enum { STACK_DEPTH = 96 * 1024 };

void hr_wipe(void *secret, size_t size) {
    /* The compiler cannot know what it is calling, so it cannot drop the stores as dead. */
    static void *(*const volatile erase)(void *, int, size_t) = memset;
    erase(secret, 0, size);
}

HR_NOINLINE void hr_wipe_stack(void) {
    unsigned char frames[STACK_DEPTH];
    hr_wipe(frames, sizeof frames);
}
