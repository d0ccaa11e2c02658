/* What programs do to a tracer. The first argument names the trial. */
#define _GNU_SOURCE
#include "kernscope.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static kernscope_name done;
static pthread_barrier_t all_alive;
static volatile long handled;
static volatile int is_forking = 1;

static void tasks(long count) {
    while (count--) {
        kernscope_task_begin_named(done);
        kernscope_task_end();
    }
}

/* The file `progress` holds the process id and how many tasks have ended, and outlives a kill. */
static int counted(long count) {
    int file = open("progress", O_RDWR);
    volatile long *progress = mmap(NULL, 16, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    progress[0] = getpid();
    for (long ended = 1; ended <= count; ended++) {
        tasks(1);
        progress[1] = ended;
    }
    return 0;
}

/* The count is bounded, so that a test which is slow to kill it does not fill the disk. */
static int counted_until_killed(long count) {
    counted(count);
    sleep(300);
    return 1;
}

/* As `counted`, in a task that lasts, and with a counter that numbers each task. It rests, so it can go on for long. */
static int numbered(long count) {
    volatile long *progress = mmap(NULL, 16, PROT_READ | PROT_WRITE, MAP_SHARED, open("progress", O_RDWR), 0);
    kernscope_counter_u64 number = kernscope_counter_create_u64("number", NULL);
    KERNSCOPE_SCOPE("all");
    progress[0] = getpid();
    for (long ended = 1; ended <= count; ended++) {
        kernscope_task_begin_named(done);
        kernscope_counter_add_u64(number, 1);
        kernscope_task_end();
        progress[1] = ended;
        if (ended % 50 == 0) usleep(1000);
    }
    return 0;
}

/* Each word begins a task, but for `end`, `start`, `stop`, `flood`, and a shell command after a `!`. */
static int script(char **words) {
    for (; *words; words++) {
        if (!strcmp(*words, "end")) kernscope_task_end();
        else if (!strcmp(*words, "start")) kernscope_start();
        else if (!strcmp(*words, "stop")) kernscope_stop();
        else if (!strcmp(*words, "flood")) tasks(1000000);
        else if (**words != '!') kernscope_task_begin(*words);
        else if (system(*words + 1)) return 1;
    }
    return 0;
}

static void *live_together(void *unused) {
    tasks(50);
    pthread_barrier_wait(&all_alive);
    tasks(50);
    return unused;
}

static int threads(long count) {
    pthread_t *all = calloc(count, sizeof *all);
    pthread_barrier_init(&all_alive, NULL, count);
    for (long at = 0; at < count; at++)
        if (pthread_create(&all[at], NULL, live_together, NULL)) return 1;
    for (long at = 0; at < count; at++) pthread_join(all[at], NULL);
    return 0;
}

/* Holds the collector's locks as often as it can, to be caught holding them by a fork. */
static void *register_names(void *unused) {
    while (is_forking) kernscope_name_create("again");
    return unused;
}

/* Every tenth child runs a new program, and the rest are forks. */
static int children(long count, char *self) {
    pthread_t other;
    int status = 0;
    KERNSCOPE_SCOPE("parent");
    pthread_create(&other, NULL, register_names, NULL);
    for (long child = 0; child < count && status == 0; child++) {
        if (fork() == 0) {
            if (child % 10 == 0) execl(self, self, "tasks", "3", NULL);
            kernscope_name_create("in the child");
            tasks(3);
            _exit(0);
        }
        wait(&status);
    }
    is_forking = 0;
    pthread_join(other, NULL);
    return status != 0;
}

void plug_in(void) { KERNSCOPE_SCOPE("plugged in"); }

/* Closes a library that has marks, and the collector itself more often than it was opened here. */
static int unloading(long count) {
    while (count--) {
        void *library = dlopen("./plug_in.so", RTLD_NOW | RTLD_DEEPBIND);
        void *collector = dlopen(getenv("KERNSCOPE_INJECTION"), RTLD_NOW | RTLD_NOLOAD);
        if (!library || !collector) return 1;
        ((void (*)(void))dlsym(library, "plug_in"))();
        dlclose(library), dlclose(collector), dlclose(collector), dlclose(collector);
        tasks(1);
    }
    return 0;
}

static int pauses(long names) {
    kernscope_name name = kernscope_name_create("pause");
    tasks(1);
    kernscope_task_begin_named(name);
    usleep(2010000);
    kernscope_task_end();
    tasks(1);
    for (long number = 0; number < names; number++) {
        char text[32];
        snprintf(text, sizeof text, "name %ld", number);
        name = kernscope_name_create(text);
    }
    kernscope_task_begin_named(name);
    kernscope_task_end();
    tasks(1);
    return 0;
}

static void on_alarm(int signal) {
    (void)signal;
    kernscope_marker("signal");
    handled++;
}

/* Prints how many tasks it ran while waiting for `count` signals, and how many signals came. */
static int signals(long count) {
    struct itimerval often = {{0, 50}, {0, 50}}, never = {{0, 0}, {0, 0}};
    long ran = 0;
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &often, NULL);
    for (errno = EDOM; handled < count; ran++) tasks(1);
    setitimer(ITIMER_REAL, &never, NULL);
    printf("%ld %ld\n", ran, handled);
    return errno != EDOM;
}

#ifdef __x86_64__
/* With the trap flag set, the processor raises SIGTRAP after every instruction. */
static void __attribute__((noinline)) step(int is_on) {
    unsigned long flags = __builtin_ia32_readeflags_u64();
    __builtin_ia32_writeeflags_u64(is_on ? flags | 0x100 : flags & ~0x100ul);
}

/* Keys' destructors run in the order of their making, so this one follows the collector's. */
static void after_the_collector(void *unused) {
    (void)unused;
    step(0);
    tasks(1);
}

static void *exit_in_steps(void *key) {
    tasks(1);
    pthread_setspecific(*(pthread_key_t *)key, key);
    step(1);
    return NULL;
}

/* A signal marks after every instruction: of `count` tasks of each form, or with none, of a thread's exit. */
static int stepped(long count) {
    pthread_key_t key;
    pthread_t thread;
    signal(SIGTRAP, on_alarm);
    if (count == 0) {
        pthread_key_create(&key, after_the_collector);
        pthread_create(&thread, NULL, exit_in_steps, &key);
        pthread_join(thread, NULL);
    }
    for (long at = 0; at < count; at++) {
        step(1);
        tasks(1);
        kernscope_task_begin("done");
        kernscope_task_end();
        step(0);
    }
    printf("%ld %ld\n", count ? 2 * count : 2, handled);
    return 0;
}
#endif

/* A child's first event makes its journal, and signals come meanwhile. */
static int signalled_children(long count) {
    struct itimerval often = {{0, 100}, {0, 100}};
    int status = 0;
    signal(SIGALRM, on_alarm);
    while (count-- && status == 0) {
        if (fork() == 0) {
            setitimer(ITIMER_REAL, &often, NULL);
            tasks(1);
            _exit(0);
        }
        wait(&status);
    }
    return status != 0;
}

/* Its first task comes after the program has ended. One that stays goes on until the file `stay` is removed. */
static int daemonised(long count) {
    if (daemon(1, 0)) return 1;
    usleep(200000);
    tasks(count);
    for (int turn = 0; turn < 6000 && access("stay", F_OK) == 0; turn++) usleep(50000);
    return 0;
}

int main(int argc, char **argv) {
    long count = argc > 2 ? atol(argv[2]) : 0;
    done = kernscope_name_create("done");
    if (!strcmp(argv[1], "counted")) return counted(count);
    if (!strcmp(argv[1], "until killed")) return counted_until_killed(count);
    if (!strcmp(argv[1], "numbered")) return numbered(count);
    if (!strcmp(argv[1], "script")) return script(argv + 2);
    if (!strcmp(argv[1], "threads")) return threads(count);
    if (!strcmp(argv[1], "children")) return children(count, argv[0]);
    if (!strcmp(argv[1], "unloading")) return unloading(count);
    if (!strcmp(argv[1], "signals")) return signals(count);
    if (!strcmp(argv[1], "signalled children")) return signalled_children(count);
#ifdef __x86_64__
    if (!strcmp(argv[1], "stepped")) return stepped(count);
#endif
    if (!strcmp(argv[1], "daemon")) return daemonised(count);
    if (!strcmp(argv[1], "pauses")) return pauses(count);
    tasks(count);
    return 0;
}
