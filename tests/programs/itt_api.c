// Every part of the ITT API that is recorded. The first argument chooses a scene.
#define INTEL_ITTNOTIFY_API_PRIVATE
#include <errno.h>
#include <ittnotify.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static __itt_domain* domain;
#define NAME(text) __itt_string_handle_create(text)
#define BEGIN(text) __itt_task_begin(domain, __itt_null, __itt_null, NAME(text))
#define END() __itt_task_end(domain)
#define SET(type, c_type, number) \
  { c_type value = number; __itt_counter_set_value(__itt_counter_create_typed(#type, "types", __itt_metadata_##type), &value); }

static void ITTAPI kilohertz(__itt_clock_info* info, void* data) {
  (void)data;
  info->clock_freq = 1000;
  info->clock_base = 500;
}

static void* count(void* counter) {
  __itt_thread_set_name("worker");
  for (int k = 0; k < 1000; ++k) __itt_counter_inc(counter);
  BEGIN("on a worker");
  END();
  return NULL;
}

static void* hide(void* unused) {
  __itt_thread_ignore();
  BEGIN("ignored");
  END();
  return unused;
}

static void counters(void) {
  BEGIN("load the collector");
  END();
  SET(u64, uint64_t, UINT64_MAX) SET(s64, int64_t, INT64_MIN) SET(u32, uint32_t, 4000000000u) SET(s32, int32_t, -7)
  SET(u16, uint16_t, 65535) SET(s16, int16_t, -300) SET(float, float, 1.5f) SET(double, double, -0.1)

  __itt_counter power = __itt_counter_create_v3(domain, "power", __itt_metadata_double);
  __itt_context_metadata unit = {__itt_context_units, "W"};
  __itt_bind_context_metadata_to_counter(power, 1, &unit);
  double watts[] = {3, 1};
  __itt_counter_set_value_v3(power, &watts[0]);
  __itt_counter_set_value_ex(power, __itt_clock_domain_create(kilohertz, NULL), 400, &watts[1]);
  __itt_counter_destroy(power);

  __itt_counter_inc_v3(domain, NAME("named"));
  __itt_counter_inc_delta_v3(domain, NAME("named"), 10);
  __itt_counter_dec_v3(domain, NAME("named"));
  __itt_counter_dec_delta_v3(domain, NAME("named"), 4);
  __itt_counter_inc(NULL);

  __itt_counter shared = __itt_counter_create("shared", NULL);
  pthread_t threads[4];
  for (int k = 0; k < 4; ++k) pthread_create(&threads[k], NULL, count, shared);
  for (int k = 0; k < 4; ++k) pthread_join(threads[k], NULL);
  __itt_counter_dec(shared);
}

static void tasks(void) {
  __itt_thread_set_name("conductor");
  BEGIN("outer");
  uint32_t sizes[] = {1, 2, 3};
  double ratio = 0.5;
  __itt_metadata_add(domain, __itt_null, NAME("sizes"), __itt_metadata_u32, 3, sizes);
  BEGIN("inner");
  __itt_metadata_add(domain, __itt_null, NAME("ratio"), __itt_metadata_double, 1, &ratio);
  __itt_metadata_str_add(domain, __itt_null, NAME("note"), "cut here", 3);
  END();
  END();

  __itt_id first = __itt_id_make(&first, 1), second = __itt_id_make(&second, 2);
  __itt_task_begin_overlapped(domain, first, __itt_null, NAME("first"));
  __itt_task_begin_overlapped(domain, second, __itt_null, NAME("second"));
  __itt_metadata_str_add(domain, first, NAME("by"), "id", 0);
  __itt_task_end_overlapped(domain, first);
  __itt_task_end_overlapped(domain, second);

  __itt_marker(domain, __itt_null, NAME("ready"), __itt_scope_global);
  __itt_event ranged = __itt_event_create("ranged event", 6);
  __itt_event_start(ranged);
  __itt_event_end(ranged);
  __itt_event_start(__itt_event_create("instant", 7));
  __itt_frame_begin_v3(domain, NULL);
  __itt_frame_end_v3(domain, NULL);
  __itt_timestamp now = __itt_get_timestamp();
  __itt_frame_submit_v3(domain, NULL, now, now + 777);

  __itt_clock_domain* clock = __itt_clock_domain_create(kilohertz, NULL);
  __itt_task_begin_ex(domain, clock, 510, __itt_null, __itt_null, NAME("own clock"));
  __itt_task_end_ex(domain, clock, 513);
  pthread_t thread;
  pthread_create(&thread, NULL, hide, NULL);
  pthread_join(thread, NULL);
}

static void pausing(void) {
  __itt_counter items = __itt_counter_create("items", NULL);
  BEGIN("across");
  __itt_counter_inc(items);
  __itt_pause();
  BEGIN("hidden");
  END();
  __itt_counter_inc_delta(items, 5);
  BEGIN("hidden, ends later");
  __itt_resume();
  BEGIN("visible");
  END();
  END();
  usleep(2000);
  END();
}

static void family(void) {
  BEGIN("parent");
  for (int k = 0; k < 3; ++k) {
    if (fork() == 0) {
      BEGIN("child");
      END();
      _exit(0);
    }
    wait(NULL);
  }
  END();
}

// Finishes `spans` tasks, leaves one open, and kills whoever is named.
static void crash(long spans, const char* victims) {
  __itt_string_handle* name = NAME("done");
  BEGIN("open");
  errno = EDOM;
  for (long k = 0; k < spans; ++k) {
    __itt_task_begin(domain, __itt_null, __itt_null, name);
    END();
  }
  printf("errno %s\n", errno == EDOM ? "kept" : "changed");
  fflush(stdout);
  if (strstr(victims, "recorder")) kill(getppid(), SIGKILL);
  if (strstr(victims, "program")) raise(SIGKILL);
  if (strstr(victims, "wait")) sleep(60);
}

static void resident(long spans) {
  crash(spans, "");
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) if (!strncmp(line, "VmHWM:", 6)) fputs(line + 6, stdout);
  fflush(stdout);
  kill(getppid(), SIGKILL);
}

static void mark(void) {
  BEGIN("in a handler");
  END();
}

static void* spin(void* unused) {
  for (;; pthread_testcancel()) __itt_marker(domain, __itt_null, NAME("spinning"), __itt_scope_task);
  return unused;
}

static void last_words(void* unused) {
  (void)unused;
  BEGIN("in a destructor");
  END();
}

static void* brief(void* key) {
  pthread_setspecific(*(pthread_key_t*)key, key);
  BEGIN("brief");
  END();
  return NULL;
}

static void* end_elsewhere(void* id) {
  __itt_task_end_overlapped(domain, *(__itt_id*)id);
  return NULL;
}

// What a program may do with its threads. It prints its number of mappings, and ends by `pthread_exit`.
static void rough(void) {
  pthread_atfork(mark, NULL, mark);
  __itt_id id = __itt_id_make(&id, 1);
  __itt_task_begin_overlapped_ex(domain, NULL, __itt_get_timestamp(), id, __itt_null, NAME("handed over"));
  pthread_t thread;
  pthread_create(&thread, NULL, end_elsewhere, &id);
  pthread_join(thread, NULL);
  family();
  pthread_key_t key;
  pthread_key_create(&key, last_words);
  for (int k = 0; k < 500; ++k) {
    pthread_create(&thread, NULL, k < 20 ? spin : brief, &key);
    if (k < 20) pthread_cancel(thread);
    pthread_join(thread, NULL);
  }
  int mappings = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  for (int c; (c = fgetc(maps)) != EOF;) mappings += c == '\n';
  printf("%d\n", mappings);
  for (int k = 0; k < 100000; ++k) mark();
  pthread_exit(NULL);
}

int main(int argc, char** argv) {
  domain = __itt_domain_create("scene");
  if (!strcmp(argv[1], "counters")) counters();
  if (!strcmp(argv[1], "tasks")) tasks();
  if (!strcmp(argv[1], "pausing")) pausing();
  if (!strcmp(argv[1], "rough")) rough();
  if (!strcmp(argv[1], "family")) family();
  if (!strcmp(argv[1], "resident")) resident(atol(argv[2]));
  if (!strcmp(argv[1], "crash")) crash(atol(argv[2]), argv[argc - 1]);
  return 0;
}
