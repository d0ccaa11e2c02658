// Stands in for an OpenCL loader where there is none: it loads the recorder's layer, and allocates through it.
// Each call is made from a random stack, whose functions it prints. Its last line is how often a stack was unwound.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 150, CREATE_BUFFER = 14, CALLS = 2000, DEPTH = 3 };

#define KEPT __attribute__((noipa))
#define AFTER_CALL __asm__ volatile("")

static int unwindings;

int _Unwind_Backtrace(void *visit, void *data) {
    unwindings++;
    int (*real)(void *, void *) = dlsym(dlopen("libgcc_s.so.1", RTLD_NOW), "_Unwind_Backtrace");
    return real(visit, data);
}

static void *nothing(void) { return NULL; }

KEPT void allocate(void) {
    static void *next[FUNCTIONS], **layered;
    if (!layered) {
        for (int slot = 0; slot < FUNCTIONS; slot++) next[slot] = nothing;
        int (*init)(unsigned, void **, unsigned *, void ***) = dlsym(dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW), "clInitLayer");
        if (init(FUNCTIONS, next, &(unsigned){0}, &layered)) abort();
    }
    ((void *(*)(void *, long, size_t, void *, void *))layered[CREATE_BUFFER])(NULL, 0, 1, NULL, NULL);
    AFTER_CALL;
}

static void descend(int depth);

// These two have frames of one size, so only their return addresses tell their stacks apart.
KEPT static void left(int depth) {
    printf("left ");
    descend(depth);
    AFTER_CALL;
}

KEPT static void right(int depth) {
    printf("right ");
    descend(depth);
    AFTER_CALL;
}

// Its frame varies, so that a slot of one stack holds anything in the next.
KEPT static void varying(int depth) {
    printf("varying ");
    volatile char *kept = alloca(16 * (1 + rand() % 2));
    kept[0] = 0;
    descend(depth);
    AFTER_CALL;
}

KEPT static void descend(int depth) {
    void (*const ways[])(int) = {left, right, varying};
    if (depth == 0) allocate();
    else ways[rand() % 3](depth - 1);
    AFTER_CALL;
}

int main(void) {
    for (int call = 0; call < CALLS; call++) {
        descend(DEPTH);
        puts("");
    }
    printf("%d\n", unwindings);
}
