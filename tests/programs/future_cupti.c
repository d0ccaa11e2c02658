// Built as a library, this is a CUPTI from the future. Built as a program, it loads the collector as the driver does.
#include <dlfcn.h>
#include <stdlib.h>

int cuptiGetVersion(unsigned* version) {
  *version = 990000;
  return 0;
}

int main(void) {
  int (*initialise)(void) = dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection");
  return initialise() != 1;
}
