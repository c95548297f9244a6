// The latest lines that the program printed, for the consoles that are open and those that open later.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariant: it is bounded, and printing never waits for a client. One that falls behind is told how much it missed.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_CONSOLE_LOG_H
#define TYCHO_INSPECTOR_DEVTOOLS_CONSOLE_LOG_H

#include "profiler/output/sink.h"

enum { MAX_LOG_LINES = 1000 };

typedef struct Client Client;
typedef struct DevTools DevTools;

typedef struct LogLine {
    SinkMemory text;
    int64_t unix_microseconds;
    bool is_lost; // there was no memory for its text
} LogLine;

// Start it zeroed.
typedef struct ConsoleLog {
    LogLine open_line;            // the VM thread's own
    LogLine lines[MAX_LOG_LINES]; // line N is at N % MAX_LOG_LINES
    uint64_t first;
    uint64_t end;
    size_t bytes;
} ConsoleLog;

// On the VM thread, without the lock.
void console_log_print(DevTools *devtools, const char *bytes, size_t length, bool ends_line);

// Sends the lines that the client has not had, as far as its backlog allows.
void console_log_send_pending(Client *client);

// Shows one client a line of our own.
void console_log_warn(Client *client, const char *text);

void console_log_release(ConsoleLog *log);

#endif
