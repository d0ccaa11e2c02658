/* kernscope.h: mark a program's own work, and read GPU counters around it. C99 or C++11. MIT licence.
 *
 * MARKING needs only this header. Under `kernscope record` the marks appear in the trace. With no recorder, a call
 * costs one predicted branch. Where capture is not supported, or KERNSCOPE_DISABLE is defined, it costs nothing.
 *
 * READING needs libkernscope_capture.so: link with -lkernscope_capture.
 *
 * Every function may be called from any thread. A program built against this header works with every later
 * release: functions, constants and the members of structs are only ever added, at the end. Names that end in an
 * underscore are private.
 */
#ifndef KERNSCOPE_H
#define KERNSCOPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The types of values. */
#define KERNSCOPE_U64 0u
#define KERNSCOPE_I64 1u
#define KERNSCOPE_F64 2u

/* ==== Marking ====
 *
 * Texts are UTF-8, and are copied during the call. A null text is an empty one.
 */

typedef struct kernscope_name { uint32_t number_; } kernscope_name;
typedef struct kernscope_range { uint64_t number_; } kernscope_range;
typedef struct kernscope_counter_u64 { uint32_t number_; } kernscope_counter_u64;
typedef struct kernscope_counter_i64 { uint32_t number_; } kernscope_counter_i64;
typedef struct kernscope_counter_f64 { uint32_t number_; } kernscope_counter_f64;

/* Whether the program is being recorded, for marks that are costly to work out. */
static inline int kernscope_is_recording(void);

/* Start a recording that is paused, as by `record --paused`, and pause it again. They act on all of its processes. */
static inline void kernscope_start(void);
static inline void kernscope_stop(void);

/* A thread's tasks nest: an end closes the one that began last. GPU work belongs to the tasks that launched it. */
static inline void kernscope_task_begin(const char *name);
static inline void kernscope_task_end(void);

/* For the busiest tasks: the text is sent only once. */
static inline kernscope_name kernscope_name_create(const char *text);
static inline void kernscope_task_begin_named(kernscope_name name);

/* Attaches a value to the thread's innermost task. */
static inline void kernscope_argument_u64(const char *key, uint64_t value);
static inline void kernscope_argument_i64(const char *key, int64_t value);
static inline void kernscope_argument_f64(const char *key, double value);
static inline void kernscope_argument_text(const char *key, const char *value);

/* A task that may overlap others, and may end on another thread. */
static inline kernscope_range kernscope_range_begin(const char *name);
static inline void kernscope_range_end(kernscope_range range);

/* An instant. */
static inline void kernscope_marker(const char *name);

/* A counter holds its value until the next change, and counters of one name are one counter. `unit` is a base unit
 * such as "B", a noun in the singular, or null. Additions start from zero, and are summed over all threads. */
static inline kernscope_counter_u64 kernscope_counter_create_u64(const char *name, const char *unit);
static inline kernscope_counter_i64 kernscope_counter_create_i64(const char *name, const char *unit);
static inline kernscope_counter_f64 kernscope_counter_create_f64(const char *name, const char *unit);
static inline void kernscope_counter_set_u64(kernscope_counter_u64 counter, uint64_t value);
static inline void kernscope_counter_set_i64(kernscope_counter_i64 counter, int64_t value);
static inline void kernscope_counter_set_f64(kernscope_counter_f64 counter, double value);
static inline void kernscope_counter_add_u64(kernscope_counter_u64 counter, uint64_t change);
static inline void kernscope_counter_add_i64(kernscope_counter_i64 counter, int64_t change);
static inline void kernscope_counter_add_f64(kernscope_counter_f64 counter, double change);

/* ==== Reading ====
 *
 *   kernscope_session_create
 *   kernscope_counter_enable, for each counter
 *   kernscope_pass_count, and for each pass:
 *       kernscope_pass_begin
 *       for each piece of work: kernscope_sample_begin, launch it and WAIT for it, kernscope_sample_end
 *       kernscope_pass_end
 *   kernscope_result, kernscope_trace_save
 *   kernscope_session_destroy
 *
 * A call that fails changes nothing, and logs why.
 */

typedef int32_t kernscope_status;
#define KERNSCOPE_OK 0
#define KERNSCOPE_ERROR_NULL_POINTER 1
#define KERNSCOPE_ERROR_INVALID_ARGUMENT 2
#define KERNSCOPE_ERROR_OUT_OF_ORDER 3
#define KERNSCOPE_ERROR_UNKNOWN_COUNTER 4
#define KERNSCOPE_ERROR_UNKNOWN_SAMPLE 5
#define KERNSCOPE_ERROR_UNAVAILABLE 6 /* the hardware cannot be sampled: no permission, or another profiler */
#define KERNSCOPE_ERROR_NO_VALUE 7    /* the counter was not measured over all of that sample */
#define KERNSCOPE_ERROR_FILE 8
#define KERNSCOPE_ERROR_VERSION 9
#define KERNSCOPE_ERROR_INTERNAL 10

/* Never null, and never freed. */
const char *kernscope_status_text(kernscope_status status);

#define KERNSCOPE_LOG_ERROR 1u
#define KERNSCOPE_LOG_WARNING 2u
#define KERNSCOPE_LOG_INFO 4u
#define KERNSCOPE_LOG_TRACE 8u /* the name of every call */
#define KERNSCOPE_LOG_ALL 0xffffffffu

/* It runs on the thread whose call it is about. `message` lasts until it returns. It must not use the session. */
typedef void (*kernscope_logger)(uint32_t level, const char *message, void *user);

/* May come before any other call. `levels` is a mask, and a null `logger` ends logging. */
kernscope_status kernscope_set_logger(uint32_t levels, kernscope_logger logger, void *user);

typedef struct kernscope_session kernscope_session;

kernscope_status kernscope_session_create(kernscope_session **session);
/* The same with a vendor's definition file, or a folder of them. Intel's are needed to program its hardware, with one
 * metric set for the whole session: `intel_set`, or ComputeBasic if that is null. Arm's add further Mali counters. */
kernscope_status kernscope_session_create_with(kernscope_session **session, const char *definitions,
                                               const char *intel_set);
/* Stops any sampling, and leaves the hardware as it was found. */
kernscope_status kernscope_session_destroy(kernscope_session *session);

#define KERNSCOPE_LEVEL 0u /* holds between readings, as a temperature does; a result is its mean */
#define KERNSCOPE_COUNT 1u /* events; a result is their sum */
#define KERNSCOPE_MEAN 2u  /* an average, such as a vendor's percentage; a result is its mean */

/* The texts last as long as the session. */
typedef struct kernscope_counter_info {
    size_t size; /* set it to sizeof(kernscope_counter_info) before the call */
    const char *name;
    const char *group;
    const char *description;
    const char *unit;
    uint32_t type;    /* KERNSCOPE_U64 or KERNSCOPE_F64 */
    uint32_t meaning; /* KERNSCOPE_LEVEL, KERNSCOPE_COUNT or KERNSCOPE_MEAN */
} kernscope_counter_info;

kernscope_status kernscope_counter_count(kernscope_session *session, size_t *count);
kernscope_status kernscope_counter_describe(kernscope_session *session, size_t index, kernscope_counter_info *info);

/* These two come before the first pass. The period between hardware readings is 100 us unless it is set. */
kernscope_status kernscope_counter_enable(kernscope_session *session, const char *name);
kernscope_status kernscope_set_period(kernscope_session *session, uint64_t nanoseconds);

/* How often the same work must be run for the enabled counters. */
kernscope_status kernscope_pass_count(kernscope_session *session, size_t *count);
kernscope_status kernscope_pass_begin(kernscope_session *session);
kernscope_status kernscope_pass_end(kernscope_session *session);

/* Samples do not nest. A name is used once in each pass. */
kernscope_status kernscope_sample_begin(kernscope_session *session, const char *name);
kernscope_status kernscope_sample_end(kernscope_session *session);

typedef struct kernscope_value {
    size_t size;          /* set it to sizeof(kernscope_value) before the call */
    double f64;           /* for every counter */
    uint64_t u64;         /* exact, for a counter of that type; else 0 */
    uint64_t duration_ns; /* of the sample, in this counter's pass */
    uint32_t type;        /* the counter's */
    uint32_t is_estimate; /* 1 if a reading reached so far past the sample that it was shared by time */
} kernscope_value;

/* These two come after the last pass. */
kernscope_status kernscope_result(kernscope_session *session, const char *sample, const char *counter,
                                  kernscope_value *value);
kernscope_status kernscope_trace_save(kernscope_session *session, const char *path);

/* The same functions, for a program that loads the library itself and looks up only kernscope_get_table. */
#define KERNSCOPE_TABLE_VERSION 1u

typedef struct kernscope_table {
    size_t size; /* set it to sizeof(kernscope_table) before the call */
    const char *(*status_text)(kernscope_status);
    kernscope_status (*set_logger)(uint32_t, kernscope_logger, void *);
    kernscope_status (*session_create)(kernscope_session **);
    kernscope_status (*session_destroy)(kernscope_session *);
    kernscope_status (*counter_count)(kernscope_session *, size_t *);
    kernscope_status (*counter_describe)(kernscope_session *, size_t, kernscope_counter_info *);
    kernscope_status (*counter_enable)(kernscope_session *, const char *);
    kernscope_status (*set_period)(kernscope_session *, uint64_t);
    kernscope_status (*pass_count)(kernscope_session *, size_t *);
    kernscope_status (*pass_begin)(kernscope_session *);
    kernscope_status (*pass_end)(kernscope_session *);
    kernscope_status (*sample_begin)(kernscope_session *, const char *);
    kernscope_status (*sample_end)(kernscope_session *);
    kernscope_status (*result)(kernscope_session *, const char *, const char *, kernscope_value *);
    kernscope_status (*trace_save)(kernscope_session *, const char *);
    kernscope_status (*session_create_with)(kernscope_session **, const char *, const char *);
} kernscope_table;

/* KERNSCOPE_ERROR_VERSION, here and for any struct with a size, means that the library is older than the header. */
kernscope_status kernscope_get_table(uint32_t version, kernscope_table *table);

/* ==== How marking works; nothing from here on is for programs to use, but for KERNSCOPE_SCOPE at the end ==== */

typedef struct kernscope_text_ { const char *start; size_t length; } kernscope_text_;
typedef struct kernscope_value_ { uint64_t type; uint64_t bits; kernscope_text_ text; } kernscope_value_;

typedef struct kernscope_marks_ {
    size_t size;
    uint32_t (*name)(kernscope_text_);
    void (*begin)(kernscope_text_);
    void (*begin_named)(uint32_t);
    void (*end)(void);
    void (*marker)(kernscope_text_);
    uint64_t (*range_begin)(kernscope_text_);
    void (*range_end)(uint64_t);
    void (*argument)(kernscope_text_, const kernscope_value_ *);
    void (*next_argument)(kernscope_text_, const kernscope_value_ *);
    uint32_t (*counter)(kernscope_text_, kernscope_text_);
    void (*counter_set)(uint32_t, uint64_t, uint64_t);
    void (*counter_add)(uint32_t, uint64_t, uint64_t);
    void (*unused[3])(void);
    void (*set_paused)(uint32_t);
} kernscope_marks_;

#if defined(__GNUC__) && defined(__linux__) && defined(__LP64__) && !defined(KERNSCOPE_DISABLE)

/* Private names need no system header. Weak ones need no -ldl. */
extern unsigned long kernscope_getauxval_(unsigned long) __asm__("getauxval") __attribute__((weak));
extern char *kernscope_getenv_(const char *) __asm__("secure_getenv") __attribute__((weak));
extern void *kernscope_dlopen_(const char *, int) __asm__("dlopen") __attribute__((weak));
extern void *kernscope_dlsym_(void *, const char *) __asm__("dlsym") __attribute__((weak));

/* Each source file has its own, so files built against different releases can share a program. */
static const kernscope_marks_ *kernscope_recorder_;

/* Runs before the program's own constructors, so that no mark has to check for it. */
__attribute__((constructor(101))) static void kernscope_connect_(void) {
    const kernscope_marks_ *(*entry)(uint32_t);
    const kernscope_marks_ *marks;
    void *library, *symbol;
    const char *path;
    if (!kernscope_getauxval_ || !kernscope_getenv_ || !kernscope_dlopen_ || !kernscope_dlsym_) return;
    if (!kernscope_getauxval_(7 /* AT_BASE */)) return; /* A static program cannot safely load a library. */
    if (!(path = kernscope_getenv_("KERNSCOPE_INJECTION"))) return;
    if (!(library = kernscope_dlopen_(path, 2 /* RTLD_NOW */))) return;
    if (!(symbol = kernscope_dlsym_(library, "kernscope_marks"))) return;
    __builtin_memcpy(&entry, &symbol, sizeof entry);
    marks = entry(1);
    if (marks && marks->size >= sizeof *marks) kernscope_recorder_ = marks;
}

#define KERNSCOPE_RECORDING_ __builtin_expect(!!kernscope_recorder_, 0)
#define KERNSCOPE_LENGTH_(text) __builtin_strlen(text)
#define KERNSCOPE_COPY_(to, from) __builtin_memcpy(&(to), &(from), sizeof(to))

#else

static const kernscope_marks_ *const kernscope_recorder_ = NULL;
#define KERNSCOPE_RECORDING_ 0
#define KERNSCOPE_LENGTH_(text) 0
#define KERNSCOPE_COPY_(to, from) ((to) = 0, (void)(from))

#endif

static inline kernscope_text_ kernscope_measure_(const char *start) {
    kernscope_text_ text = {start, start ? KERNSCOPE_LENGTH_(start) : 0u};
    return text;
}

static inline void kernscope_argument_(const char *key, uint64_t type, uint64_t bits, const char *text) {
    if (KERNSCOPE_RECORDING_) {
        kernscope_value_ value = {type, bits, kernscope_measure_(text)};
        kernscope_recorder_->argument(kernscope_measure_(key), &value);
    }
}

static inline int kernscope_is_recording(void) { return KERNSCOPE_RECORDING_ ? 1 : 0; }

static inline void kernscope_start(void) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->set_paused(0u);
}

static inline void kernscope_stop(void) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->set_paused(1u);
}

static inline void kernscope_task_begin(const char *name) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->begin(kernscope_measure_(name));
}

static inline void kernscope_task_end(void) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->end();
}

static inline kernscope_name kernscope_name_create(const char *text) {
    kernscope_name name = {KERNSCOPE_RECORDING_ ? kernscope_recorder_->name(kernscope_measure_(text)) : 0u};
    return name;
}

static inline void kernscope_task_begin_named(kernscope_name name) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->begin_named(name.number_);
}

static inline void kernscope_argument_text(const char *key, const char *value) {
    kernscope_argument_(key, 3u /* text */, 0u, value);
}

static inline kernscope_range kernscope_range_begin(const char *name) {
    kernscope_range range = {KERNSCOPE_RECORDING_ ? kernscope_recorder_->range_begin(kernscope_measure_(name)) : 0u};
    return range;
}

static inline void kernscope_range_end(kernscope_range range) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->range_end(range.number_);
}

static inline void kernscope_marker(const char *name) {
    if (KERNSCOPE_RECORDING_) kernscope_recorder_->marker(kernscope_measure_(name));
}

#define KERNSCOPE_TYPED_(suffix, ctype, type)                                                                      \
    static inline uint64_t kernscope_bits_##suffix##_(ctype value) {                                               \
        uint64_t bits;                                                                                             \
        KERNSCOPE_COPY_(bits, value);                                                                              \
        return bits;                                                                                               \
    }                                                                                                              \
    static inline void kernscope_argument_##suffix(const char *key, ctype value) {                                 \
        kernscope_argument_(key, type, kernscope_bits_##suffix##_(value), NULL);                                   \
    }                                                                                                              \
    static inline kernscope_counter_##suffix kernscope_counter_create_##suffix(const char *name, const char *unit) { \
        kernscope_counter_##suffix counter = {0u};                                                                 \
        if (KERNSCOPE_RECORDING_)                                                                                  \
            counter.number_ = kernscope_recorder_->counter(kernscope_measure_(name), kernscope_measure_(unit));    \
        return counter;                                                                                            \
    }                                                                                                              \
    static inline void kernscope_counter_set_##suffix(kernscope_counter_##suffix counter, ctype value) {           \
        if (KERNSCOPE_RECORDING_)                                                                                  \
            kernscope_recorder_->counter_set(counter.number_, type, kernscope_bits_##suffix##_(value));            \
    }                                                                                                              \
    static inline void kernscope_counter_add_##suffix(kernscope_counter_##suffix counter, ctype change) {          \
        if (KERNSCOPE_RECORDING_)                                                                                  \
            kernscope_recorder_->counter_add(counter.number_, type, kernscope_bits_##suffix##_(change));           \
    }

KERNSCOPE_TYPED_(u64, uint64_t, KERNSCOPE_U64)
KERNSCOPE_TYPED_(i64, int64_t, KERNSCOPE_I64)
KERNSCOPE_TYPED_(f64, double, KERNSCOPE_F64)

#ifdef __cplusplus
} /* extern "C" */

namespace {
struct kernscope_scope_ {
    explicit kernscope_scope_(const char *name) { kernscope_task_begin(name); }
    ~kernscope_scope_() { kernscope_task_end(); }
    kernscope_scope_(const kernscope_scope_ &) = delete;
    kernscope_scope_ &operator=(const kernscope_scope_ &) = delete;
};
}
#endif

#define KERNSCOPE_JOIN_(prefix, line) prefix##line
#define KERNSCOPE_ON_LINE_(line) KERNSCOPE_JOIN_(kernscope_scope_on_line_, line)

/* KERNSCOPE_SCOPE("name"); is a task from there to the end of the block, in C++, and in C under gcc and clang. */
#if defined(__cplusplus)
#define KERNSCOPE_SCOPE(name) kernscope_scope_ KERNSCOPE_ON_LINE_(__LINE__)(name)
#elif defined(__GNUC__)
static inline void kernscope_leave_(char *scope) {
    (void)scope;
    kernscope_task_end();
}
#define KERNSCOPE_SCOPE(name) \
    __attribute__((cleanup(kernscope_leave_), unused)) char KERNSCOPE_ON_LINE_(__LINE__) = (kernscope_task_begin(name), 0)
#else
#define KERNSCOPE_SCOPE(name) (void)(name)
#endif

#endif /* KERNSCOPE_H */
