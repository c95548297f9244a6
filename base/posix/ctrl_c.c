// See base/ctrl_c.h.
#include "base/ctrl_c.h"

#include <signal.h>
#include <stddef.h>

static void (*volatile pending_handler)(void);
static struct sigaction outer_action;

static void on_interrupt_signal(int signal_number) {
    sigaction(signal_number, &outer_action, NULL);
    pending_handler();
}

void ctrl_c_catch_once(void (*handler)(void)) {
    pending_handler = handler;
    sigaction(SIGINT, NULL, &outer_action);
    // Shells start background jobs with SIGINT ignored; `kill -INT` should stop those too.
    if (outer_action.sa_handler == SIG_IGN) outer_action.sa_handler = SIG_DFL;
    // No SA_RESTART: Ctrl-C should also break a blocking read.
    struct sigaction action = {.sa_handler = on_interrupt_signal};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
}

void ctrl_c_release(void) {
    sigaction(SIGINT, &outer_action, NULL);
}
