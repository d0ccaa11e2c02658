/* Uses every reading function of this release, rightly and wrongly. It is both C99 and C++11.
 * It exits with 0 only if each call gave the status that it should, and each failure logged why. */
#include "kernscope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require((condition), __LINE__)
#define SUCCEEDS(call) REQUIRE((last[0] = 0, (call) == KERNSCOPE_OK && !last[0]))
#define FAILS(call, status, words) REQUIRE((last[0] = 0, (call) == KERNSCOPE_ERROR_##status && strstr(last, words)))
#define BYTES (128u << 20)

static char last[1000];

static void require(int holds, int line) {
    if (!holds) {
        fprintf(stderr, "line %d does not hold; the log says: %s\n", line, last);
        exit(1);
    }
}

static void remember(uint32_t level, const char *message, void *user) {
    REQUIRE(user == last && (level == KERNSCOPE_LOG_ERROR || level == KERNSCOPE_LOG_TRACE));
    snprintf(last, sizeof last, "%s", message);
}

static void touch_memory(void) {
    volatile char *memory = (volatile char *)malloc(BYTES);
    size_t at;
    for (at = 0; at < BYTES; at += 4096) memory[at] = 1;
}

static void logging(void) {
    kernscope_status status;
    SUCCEEDS(kernscope_set_logger(KERNSCOPE_LOG_TRACE, remember, last));
    REQUIRE(kernscope_pass_end(NULL) == KERNSCOPE_ERROR_NULL_POINTER && !strcmp(last, "kernscope_pass_end"));
    SUCCEEDS(kernscope_set_logger(KERNSCOPE_LOG_ALL, NULL, NULL));
    REQUIRE(kernscope_pass_end(NULL) == KERNSCOPE_ERROR_NULL_POINTER && !last[0]);
    SUCCEEDS(kernscope_set_logger(KERNSCOPE_LOG_ERROR, remember, last));
    for (status = KERNSCOPE_OK; status <= KERNSCOPE_ERROR_INTERNAL; status++)
        REQUIRE(strcmp(kernscope_status_text(status), kernscope_status_text(-1)) != 0);
}

static void function_table(void) {
    kernscope_table table;
    table.size = 1 << 20;
    FAILS(kernscope_get_table(KERNSCOPE_TABLE_VERSION, &table), VERSION, "size");
    table.size = sizeof table;
    FAILS(kernscope_get_table(1000, &table), VERSION, "1000");
    FAILS(kernscope_get_table(KERNSCOPE_TABLE_VERSION, NULL), NULL_POINTER, "`table`");
    SUCCEEDS(kernscope_get_table(KERNSCOPE_TABLE_VERSION, &table));
#define HAS(name) REQUIRE(table.name == kernscope_##name)
    HAS(status_text), HAS(set_logger), HAS(session_create), HAS(session_destroy), HAS(counter_count);
    HAS(counter_describe), HAS(counter_enable), HAS(set_period), HAS(pass_count), HAS(pass_begin), HAS(pass_end);
    HAS(sample_begin), HAS(sample_end), HAS(result), HAS(trace_save), HAS(session_create_with);
}

static void listing(kernscope_session *session) {
    kernscope_counter_info info;
    size_t count, index, found = 0;
    FAILS(kernscope_counter_count(session, NULL), NULL_POINTER, "`count`");
    SUCCEEDS(kernscope_counter_count(session, &count));
    info.size = 0;
    FAILS(kernscope_counter_describe(session, 0, &info), INVALID_ARGUMENT, "sizeof");
    info.size = sizeof info;
    FAILS(kernscope_counter_describe(session, count, &info), UNKNOWN_COUNTER, "past");
    for (index = 0; index < count; index++) {
        SUCCEEDS(kernscope_counter_describe(session, index, &info));
        if (strcmp(info.name, "host.page_faults")) continue;
        REQUIRE(!strcmp(info.group, "Host") && !strcmp(info.unit, "fault") && strstr(info.description, "page faults"));
        REQUIRE(info.type == KERNSCOPE_U64 && info.meaning == KERNSCOPE_COUNT);
        found++;
    }
    REQUIRE(found == 1);
}

static void choosing(kernscope_session *session) {
    size_t passes;
    FAILS(kernscope_pass_begin(session), OUT_OF_ORDER, "no counter is enabled");
    FAILS(kernscope_counter_enable(session, "host.page_fault"), UNKNOWN_COUNTER, "`host.page_faults`");
    FAILS(kernscope_counter_enable(session, NULL), NULL_POINTER, "`name`");
    FAILS(kernscope_set_period(session, 0), INVALID_ARGUMENT, "period");
    SUCCEEDS(kernscope_set_period(session, 1000000));
    SUCCEEDS(kernscope_counter_enable(session, "host.page_faults"));
    SUCCEEDS(kernscope_counter_enable(session, "host.resident_memory"));
    SUCCEEDS(kernscope_pass_count(session, &passes));
    REQUIRE(passes == 1);
}

static void sampling(kernscope_session *session) {
    FAILS(kernscope_sample_begin(session, "early"), OUT_OF_ORDER, "no pass");
    FAILS(kernscope_pass_end(session), OUT_OF_ORDER, "no pass");
    SUCCEEDS(kernscope_pass_begin(session));
    FAILS(kernscope_pass_begin(session), OUT_OF_ORDER, "has not ended");
    FAILS(kernscope_counter_enable(session, "host.cpu_use"), OUT_OF_ORDER, "before the first pass");
    FAILS(kernscope_sample_end(session), OUT_OF_ORDER, "no sample");
    SUCCEEDS(kernscope_sample_begin(session, "before"));
    FAILS(kernscope_sample_begin(session, "nested"), OUT_OF_ORDER, "do not nest");
    FAILS(kernscope_pass_end(session), OUT_OF_ORDER, "a sample has not ended");
    SUCCEEDS(kernscope_sample_end(session));
    FAILS(kernscope_sample_begin(session, "before"), INVALID_ARGUMENT, "already");
    SUCCEEDS(kernscope_sample_begin(session, "touch"));
    touch_memory();
    SUCCEEDS(kernscope_sample_end(session));
    FAILS(kernscope_trace_save(session, "early.kscope"), OUT_OF_ORDER, "every pass");
    SUCCEEDS(kernscope_pass_end(session));
    FAILS(kernscope_pass_begin(session), OUT_OF_ORDER, "every pass");
}

static void results(kernscope_session *session) {
    kernscope_value before, touch;
    before.size = touch.size = sizeof(kernscope_value);
    FAILS(kernscope_result(session, "never", "host.page_faults", &touch), UNKNOWN_SAMPLE, "`never`");
    FAILS(kernscope_result(session, "touch", "host.cpu_use", &touch), UNKNOWN_COUNTER, "not enabled");
    FAILS(kernscope_result(session, "touch", "host.page_faults", NULL), NULL_POINTER, "`value`");
    FAILS(kernscope_result(session, NULL, "host.page_faults", &touch), NULL_POINTER, "`sample`");
    SUCCEEDS(kernscope_result(session, "touch", "host.page_faults", &touch));
    /* A fault brings in at least 4 KiB and at most 2 MiB. */
    REQUIRE(touch.type == KERNSCOPE_U64 && touch.f64 == (double)touch.u64 && touch.duration_ns > 0);
    REQUIRE(touch.is_estimate || (touch.u64 >= BYTES >> 21 && touch.u64 < BYTES >> 11));
    SUCCEEDS(kernscope_result(session, "before", "host.resident_memory", &before));
    REQUIRE(before.type == KERNSCOPE_F64 && before.f64 > 0 && before.u64 == 0);
    FAILS(kernscope_trace_save(session, "missing/read.kscope"), FILE, "missing/read.kscope");
    SUCCEEDS(kernscope_trace_save(session, "read.kscope"));
}

int main(void) {
    kernscope_session *session;
    logging();
    function_table();
    FAILS(kernscope_session_create(NULL), NULL_POINTER, "`session`");
    FAILS(kernscope_session_create_with(&session, NULL, NULL), NULL_POINTER, "`definitions`");
    FAILS(kernscope_session_create_with(&session, "absent.xml", NULL), FILE, "absent.xml");
    SUCCEEDS(kernscope_session_create(&session));
    listing(session);
    choosing(session);
    sampling(session);
    results(session);
    SUCCEEDS(kernscope_session_destroy(session));
    FAILS(kernscope_pass_begin(session), INVALID_ARGUMENT, "destroyed");
    FAILS(kernscope_session_destroy(session), INVALID_ARGUMENT, "destroyed");
    return 0;
}
