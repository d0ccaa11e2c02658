/* Uses every marking function of this release. It is both C99 and C++11. */
#include "kernscope.h"

#include <stdio.h>

static void scoped(void) {
    KERNSCOPE_SCOPE("scope");
    KERNSCOPE_SCOPE("inner scope");
    kernscope_marker("inside");
}

int main(void) {
    kernscope_counter_u64 bytes = kernscope_counter_create_u64("bytes", "B");
    kernscope_counter_i64 balance = kernscope_counter_create_i64("balance", NULL);
    kernscope_counter_f64 loss = kernscope_counter_create_f64("loss", "");
    kernscope_range range = kernscope_range_begin("range");

    kernscope_task_begin("outer");
    kernscope_argument_u64("u64", UINT64_MAX);
    kernscope_argument_i64("i64", INT64_MIN);
    kernscope_argument_f64("f64", 0.1);
    kernscope_argument_text("text", "größe");
    kernscope_task_begin_named(kernscope_name_create("named"));
    kernscope_range_end(range);
    kernscope_task_end();
    scoped();
    kernscope_task_end();
    kernscope_task_begin(NULL);
    kernscope_task_end();

    kernscope_counter_set_u64(bytes, UINT64_MAX - 1);
    kernscope_counter_add_u64(kernscope_counter_create_u64("bytes", "B"), 1);
    kernscope_counter_set_i64(balance, -5);
    kernscope_counter_add_i64(balance, 7);
    kernscope_counter_set_f64(loss, 0.5);
    kernscope_counter_add_f64(loss, -0.25);
    printf("recording: %d\n", kernscope_is_recording());
    return 0;
}
