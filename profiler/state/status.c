// The text of each TychoStatus.
#include "tycho.h"

const char *Tycho_StatusMessage(TychoStatus status) {
    switch (status) {
    case TYCHO_OK: return "success";
    case TYCHO_ERROR_OUT_OF_MEMORY: return "not enough memory";
    case TYCHO_ERROR_INVALID_ARGUMENT: return "invalid argument";
    case TYCHO_ERROR_ALREADY_PROFILING: return "a recording with that title is already running";
    case TYCHO_ERROR_NOT_PROFILING: return "no such recording is running";
    case TYCHO_ERROR_TOO_MANY_RECORDINGS: return "too many recordings are running";
    case TYCHO_ERROR_NO_THREAD: return "cannot start a thread";
    case TYCHO_ERROR_IO: return "cannot write the file";
    case TYCHO_ERROR_CANNOT_LISTEN: return "cannot listen on that address";
    case TYCHO_ERROR_ALREADY_LISTENING: return "the state is already on such a server";
    case TYCHO_ERROR_NO_INSPECTOR: return "libuv or cJSON is missing";
    case TYCHO_ERROR_NOT_SUPPORTED: return "this system or this build does not support that";
    }
    return "unknown status";
}
