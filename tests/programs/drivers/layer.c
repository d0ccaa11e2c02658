// An OpenCL layer that makes PoCL's processor pass for an Intel GPU, so that real kernels run beside simulated counters.
#include "drivers.h"

enum { GET_DEVICE_INFO = 3, DEVICE_TYPE = 0x1000, DEVICE_VENDOR = 0x102C, TYPE_GPU = 4, API_VERSION = 0x4240 };
typedef int (*GetInfo)(void *, unsigned, size_t, void *, size_t *);

static void *table[512];
static GetInfo below;

static int answer(const void *value, size_t size, size_t room, void *out, size_t *written) {
    if (out && room < size) return -30;
    if (out) memcpy(out, value, size);
    if (written) *written = size;
    return 0;
}

static int get_info(void *device, unsigned name, size_t room, void *out, size_t *written) {
    static const char VENDOR[] = "Intel(R) Corporation";
    if (name == DEVICE_TYPE) return answer(&(uint64_t){TYPE_GPU}, 8, room, out, written);
    return name == DEVICE_VENDOR ? answer(VENDOR, sizeof VENDOR, room, out, written) : below(device, name, room, out, written);
}

int clGetLayerInfo(unsigned name, size_t room, void *out, size_t *written) {
    return name == API_VERSION ? answer(&(unsigned){100}, 4, room, out, written) : -30;
}

int clInitLayer(unsigned entries, void *const *target, unsigned *own_entries, void ***own) {
    memcpy(table, target, entries * sizeof *table);
    below = (GetInfo)table[GET_DEVICE_INFO];
    table[GET_DEVICE_INFO] = (void *)get_info;
    *own_entries = entries, *own = table;
    return 0;
}
