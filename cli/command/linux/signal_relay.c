// See signal_relay.h.
#include "cli/command/linux/signal_relay.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/thread.h"

// All that a profiler flag can name, except those of job control, which must stop and wake this process too.
static void fill_relayed_signals(sigset_t *signals) {
    static const int relayed[] = {SIGHUP,   SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                  SIGWINCH, SIGPROF, SIGURG,  SIGPIPE, SIGIO,   SIGXCPU, SIGVTALRM};
    sigemptyset(signals);
    for (size_t index = 0; index < sizeof relayed / sizeof *relayed; index++) sigaddset(signals, relayed[index]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) sigaddset(signals, number);
}

// ---- The probe ----

// A signal that is sent to every process called "tycho" is not sent to the program, and so must miss the probe too.
static void drop_command_name(char **arguments) {
    for (char **argument = arguments; *argument != NULL; argument++) memset(*argument, 0, strlen(*argument));
    os_thread_set_name("signal-probe");
}

// Reads a signal's number, and answers whether that signal was pending. It ends when the socket closes.
static void run_probe(int socket) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (stream != socket) close(stream);
    }
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool was_pending = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
        send(socket, &was_pending, sizeof was_pending, MSG_NOSIGNAL);
    }
}

// If this fails there is no probe, and every signal is relayed.
static void start_probe(SignalRelay *relay, char **arguments, int gate) {
    int ends[2];
    relay->probe = relay->probe_socket = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return;
    relay->probe = fork();
    if (relay->probe == 0) {
        drop_command_name(arguments);
        close(gate);
        close(ends[0]);
        run_probe(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    relay->probe_socket = ends[0];
}

static void stop_probe(const SignalRelay *relay) {
    if (relay->probe_socket >= 0) close(relay->probe_socket);
    if (relay->probe < 0) return;
    kill(relay->probe, SIGKILL);
    waitpid(relay->probe, NULL, 0);
}

// Linux signals the newest member of a group first, so the probe has such a signal before this process does.
static bool was_sent_to_group(const SignalRelay *relay, int number) {
    if (relay->probe < 0) return false;
    kill(relay->probe, SIGCONT); // the group may have been stopped, and only this process woken
    bool answer = false;
    return send(relay->probe_socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(relay->probe_socket, &answer, sizeof answer) == sizeof answer && answer;
}

// ---- The relay ----

pid_t signal_relay_fork(SignalRelay *out, char **arguments) {
    // The program starts only when the writing end closes. By then there is a probe.
    int gate[2];
    if (pipe(gate) != 0) return -1;
    sigset_t outer_mask;
    fill_relayed_signals(&out->signals);
    sigaddset(&out->signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &out->signals, &outer_mask);
    // With SIGCHLD ignored, the kernel would discard the child's status.
    void (*outer_child_action)(int) = signal(SIGCHLD, SIG_DFL);

    out->program = fork();
    int error = errno;
    if (out->program > 0) start_probe(out, arguments, gate[1]);
    close(gate[1]);
    if (out->program == 0) {
        for (char byte; read(gate[0], &byte, 1) < 0 && errno == EINTR;) continue;
        signal(SIGCHLD, outer_child_action);
        sigprocmask(SIG_SETMASK, &outer_mask, NULL);
    }
    close(gate[0]);
    errno = error;
    return out->program;
}

static void relay_signal(const SignalRelay *relay, const siginfo_t *information) {
    int number = information->si_signo;
    if (was_sent_to_group(relay, number) && getpgid(relay->program) == getpgrp()) return;
    bool is_from_process = information->si_code == SI_USER || information->si_code == SI_QUEUE;
    if (is_from_process && information->si_pid == relay->program) return;
    kill(relay->program, number);
    // A terminal that hangs up signals only the leader of its session, and also wakes it.
    if (number == SIGHUP && !is_from_process) kill(relay->program, SIGCONT);
}

int signal_relay_run(const SignalRelay *relay) {
    int status;
    while (waitpid(relay->program, &status, WNOHANG) != relay->program) {
        siginfo_t information;
        int number = sigwaitinfo(&relay->signals, &information);
        if (number > 0 && number != SIGCHLD) relay_signal(relay, &information);
    }
    stop_probe(relay);
    return status;
}
