/* Preloaded into each process of a run. It obeys a shared file, whose layout shim.py repeats. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { NOTHING, WRITE, SYNC };
enum { FAIL, BEFORE, MIDWAY, AFTER, NEVER };

static volatile struct {
    int64_t skew, skewed; /* seconds added to the wall clock, and how often it was read so */
    int32_t call, moment;
    int32_t number; /* an errno for FAIL, which goes on until it is disarmed; or else a signal, which comes once */
    int32_t hits, pid;
    char path[64]; /* a part of it */
} *orders;

#define REAL(name) \
    static typeof(name) *real; \
    if (!real) real = dlsym(RTLD_NEXT, #name)

__attribute__((constructor)) static void start(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* even a run that is killed leaves nothing behind */
    int file = open(getenv("FAULT_ORDERS"), O_RDWR);
    void *shared = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED) abort();
    orders = shared;
    close(file);
}

static int moment_for(int call, int file) {
    if (!orders || orders->call != call) return NEVER;
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, (char *)orders->path)) return NEVER;
    int moment = orders->moment;
    return moment == FAIL || __sync_bool_compare_and_swap(&orders->call, call, NOTHING) ? moment : NEVER;
}

static void strike(void) {
    int number = orders->number;
    orders->pid = getpid();
    __sync_fetch_and_add(&orders->hits, 1);
    raise(number);
}

#define WRAP(type, name, call, parameters, arguments, half) \
    type name parameters { \
        REAL(name); \
        int moment = moment_for(call, file); \
        if (moment == FAIL) return __sync_fetch_and_add(&orders->hits, 1), errno = orders->number, -1; \
        if (moment == BEFORE) strike(); \
        type result = moment == MIDWAY ? real half : real arguments; \
        if (moment == MIDWAY || moment == AFTER) strike(); \
        return result; \
    }

WRAP(int, fsync, SYNC, (int file), (file), (file))
WRAP(int, fdatasync, SYNC, (int file), (file), (file))
WRAP(ssize_t, write, WRITE, (int file, const void *data, size_t size), (file, data, size), (file, data, size / 2))
WRAP(ssize_t, pwrite, WRITE, (int file, const void *data, size_t size, off_t at), (file, data, size, at),
     (file, data, size / 2, at))
WRAP(ssize_t, pwrite64, WRITE, (int file, const void *data, size_t size, off64_t at), (file, data, size, at),
     (file, data, size / 2, at))
WRAP(ssize_t, pwritev, WRITE, (int file, const struct iovec *parts, int count, off_t at), (file, parts, count, at),
     (file, parts, count / 2, at))

static int64_t skew(void) {
    int64_t seconds = orders ? orders->skew : 0;
    if (seconds) orders->skewed++;
    return seconds;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    REAL(clock_gettime);
    int result = real(clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += skew();
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    REAL(gettimeofday);
    int result = real(now, zone);
    now->tv_sec += skew();
    return result;
}

time_t time(time_t *copy) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return copy ? *copy = now.tv_sec : now.tv_sec;
}
