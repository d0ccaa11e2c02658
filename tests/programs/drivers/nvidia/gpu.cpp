// The clock and the card. Part of libcuda.so.1.
#include "gpu.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>

namespace sim {

std::atomic<int> stall_sessions_started, stall_sessions_ended;

bool has_fault(const char *name) {
    const char *fault = getenv("SIM_FAULT");
    return fault && !strcmp(fault, name);
}

CUuuid card_uuid() {
    CUuuid uuid{};
    uint64_t own = checksum(getenv("SIM_CARD"));
    memcpy(uuid.bytes, &own, sizeof own);
    return uuid;
}

uint64_t now() {
    timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

void sleep_until(uint64_t time) {
    timespec until = {time_t(time / 1000000000), long(time % 1000000000)};
    while (now() < time) clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, nullptr);
}

void with_card(const std::function<void(Card &)> &use) {
    static std::mutex threads;
    static int file = open(getenv("SIM_CARD"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    static void *card = ftruncate(file, sizeof(Card))
                            ? MAP_FAILED
                            : mmap(nullptr, sizeof(Card), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (card == MAP_FAILED) abort();
    std::lock_guard lock(threads);
    while (flock(file, LOCK_EX)) {}
    use(*static_cast<Card *>(card));
    flock(file, LOCK_UN);
}

}  // namespace sim

void simAwaitPeriods(unsigned count) {
    uint64_t period = 0;
    while (period == 0) {
        usleep(1000);
        sim::with_card([&](sim::Card &card) { period = card.period; });
    }
    sim::sleep_until(sim::now() + count * period);
}
