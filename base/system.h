// What this system has, for code that must choose between two ways or refuse a request.
#ifndef TYCHO_BASE_SYSTEM_H
#define TYCHO_BASE_SYSTEM_H

// SYSTEM_IS_POSIX: it has signals, socket files, and event loops that wait on descriptors.
// SYSTEM_HAS_NATIVE_PROFILES: Tycho can read its C stacks, hook its malloc, and name code for `perf`.
#if defined _WIN32
#define SYSTEM_NAME "Windows"
enum { SYSTEM_IS_POSIX = 0, SYSTEM_HAS_NATIVE_PROFILES = 0 };
#elif defined __APPLE__
#define SYSTEM_NAME "macOS"
enum { SYSTEM_IS_POSIX = 1, SYSTEM_HAS_NATIVE_PROFILES = 0 };
#else
#define SYSTEM_NAME "Linux"
enum { SYSTEM_IS_POSIX = 1, SYSTEM_HAS_NATIVE_PROFILES = 1 };
#endif

#endif
