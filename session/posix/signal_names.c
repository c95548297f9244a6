// Reads the name of a signal. See signal_handlers.h.
#include "session/signal_handlers.h"

#include "profiler/output/text.h"

#include <signal.h>

// macOS has no real-time signals.
#ifdef SIGRTMIN
#define FIRST_REAL_TIME SIGRTMIN
#define LAST_SIGNAL SIGRTMAX
#else
#define FIRST_REAL_TIME NSIG
#define LAST_SIGNAL (NSIG - 1)
#endif

// Returns what follows `capitals` in `text`, whatever its case, or NULL. Not strncasecmp: in Turkish, i is not I.
static const char *skip_name(const char *text, const char *capitals) {
    for (; *capitals != '\0'; text++, capitals++) {
        if ((*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text) != *capitals) return NULL;
    }
    return text;
}

static bool is_name(const char *text, const char *capitals) {
    const char *rest = skip_name(text, capitals);
    return rest != NULL && *rest == '\0';
}

int signal_handlers_read_name(const char *text) {
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2},     {"HUP", SIGHUP},    {"INT", SIGINT},   {"QUIT", SIGQUIT},
                   {"TERM", SIGTERM}, {"ALRM", SIGALRM},     {"PROF", SIGPROF},  {"URG", SIGURG},   {"CONT", SIGCONT},
                   {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN},     {"TTOU", SIGTTOU},  {"PIPE", SIGPIPE}, {"IO", SIGIO},
                   {"XCPU", SIGXCPU}, {"VTALRM", SIGVTALRM}, {"WINCH", SIGWINCH}};
    uint64_t number = 0;
    bool is_number = text_read_decimal(text, (uint64_t)LAST_SIGNAL, &number);
    const char *name = skip_name(text, "SIG") != NULL ? text + 3 : text;
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) {
        if (is_number ? (int)number == signals[index].number : is_name(name, signals[index].name)) {
            return signals[index].number;
        }
    }
    if (FIRST_REAL_TIME > LAST_SIGNAL) return 0;
    if (is_name(name, "RTMIN")) return FIRST_REAL_TIME;
    if (skip_name(name, "RTMIN+") != NULL &&
        text_read_decimal(name + 6, (uint64_t)(LAST_SIGNAL - FIRST_REAL_TIME), &number)) {
        return FIRST_REAL_TIME + (int)number;
    }
    return is_number && (int)number >= FIRST_REAL_TIME ? (int)number : 0;
}
