// See terminal_guard.h.
#include "cli/command/posix/terminal_guard.h"

#include <errno.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "base/thread.h"
#include "cli/command/profiling.h"

static const int guarded_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
enum { GUARDED_COUNT = sizeof guarded_signals / sizeof *guarded_signals };

static struct sigaction outer_actions[GUARDED_COUNT];
static struct termios usual_modes;

// From the background, setting the modes would stop the process instead of letting it end.
static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground >= 0 && foreground != getpgrp();
}

static void on_signal(int signal_number) {
    int saved_errno = errno;
    int index = 0;
    while (guarded_signals[index] != signal_number) index++;
    struct termios editing_modes;
    bool restores_modes = !is_in_background() && tcgetattr(STDIN_FILENO, &editing_modes) == 0;
    if (restores_modes) tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);

    struct sigaction guard;
    sigaction(signal_number, &outer_actions[index], &guard);
    os_thread_raise_signal(signal_number);
    profiling_await_ending();
    sigaction(signal_number, &guard, &outer_actions[index]);

    // The process goes on. If it was woken in the background, this waits for the foreground.
    if (restores_modes) tcsetattr(STDIN_FILENO, TCSANOW, &editing_modes);
    errno = saved_errno;
}

void terminal_guard_begin(void) {
    tcgetattr(STDIN_FILENO, &usual_modes);
    struct sigaction guard = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&guard.sa_mask);
    for (int index = 0; index < GUARDED_COUNT; index++) {
        sigaction(guarded_signals[index], NULL, &outer_actions[index]);
        if (outer_actions[index].sa_handler != SIG_IGN) sigaction(guarded_signals[index], &guard, NULL);
    }
}

void terminal_guard_end(void) {
    for (int index = 0; index < GUARDED_COUNT; index++) sigaction(guarded_signals[index], &outer_actions[index], NULL);
}
