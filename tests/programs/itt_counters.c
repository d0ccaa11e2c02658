// Intel's two usual counters, inside tasks. The handles are made before the stub has loaded any collector.
#include <ittnotify.h>
#include <unistd.h>

int main(void) {
  __itt_domain* domain = __itt_domain_create("plant");
  __itt_counter temperature = __itt_counter_create("Temperature", "plant");
  __itt_counter memory = __itt_counter_create("Memory Usage", "plant");
  __itt_string_handle* names[] = {__itt_string_handle_create("warm"), __itt_string_handle_create("cool")};

  for (unsigned long long step = 0; step < 2; ++step) {
    unsigned long long degrees = 40 + step;
    __itt_counter_set_value(temperature, &degrees);
    __itt_task_begin(domain, __itt_null, __itt_null, names[step]);
    if (step == 0) __itt_counter_inc_delta(memory, 4096);
    else __itt_counter_dec_delta(memory, 1024);
    usleep(20000);
    __itt_task_end(domain);
  }
  return 0;
}
