// Preloaded into Envoy, so that a test can move its clocks. The file named by
// RIG_CLOCK holds the struct below.
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const int64_t second = 1000000000;
static volatile struct {
  int64_t wall;   // the wall clock's reading in nanoseconds, or 0 if it runs
  int64_t paused; // the monotonic clock's, or 0 if it runs
  int64_t ahead;  // how far it is ahead when it runs
} *clocks;

__attribute__((constructor)) static void map_clocks(void) {
  int fd = open(getenv("RIG_CLOCK"), O_RDONLY);
  clocks = mmap(NULL, sizeof *clocks, PROT_READ, MAP_SHARED, fd, 0);
  if (clocks == MAP_FAILED) abort();
  close(fd);
}

int clock_gettime(clockid_t id, struct timespec *t) {
  int failed = syscall(SYS_clock_gettime, id, t);
  if (failed || !clocks) return failed;
  int64_t now = t->tv_sec * second + t->tv_nsec;
  if (id == CLOCK_REALTIME && clocks->wall) now = clocks->wall;
  if (id == CLOCK_MONOTONIC || id == CLOCK_MONOTONIC_COARSE) {
    int64_t paused = clocks->paused;
    now = paused ? paused : now + clocks->ahead;
  }
  t->tv_sec = now / second;
  t->tv_nsec = now % second;
  return 0;
}
