// See console_log.h.
#include "inspector/devtools/console_log.h"

#include "base/clock.h"
#include "inspector/devtools/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_BYTES = 64 << 10, MAX_LOG_BYTES = 1 << 20 };

static void write_argument(Json *json, const char *bytes, size_t length) {
    json_begin_object(json);
    json_string(json_key(json, "type"), "string");
    json_bytes(json_key(json, "value"), bytes, length);
    json_end_object(json);
}

static void send_line(Client *client, const char *type, const char *bytes, size_t length, int64_t unix_microseconds) {
    Message message;
    Json *json = message_begin_event(&message, "Runtime.consoleAPICalled");
    json_string(json_key(json, "type"), type);
    json_begin_array(json_key(json, "args"));
    // The front end takes the first argument for a format.
    if (length > 0 && memchr(bytes, '%', length) != NULL) write_argument(json, "%s", 2);
    write_argument(json, length > 0 ? bytes : "", length);
    json_end_array(json);
    json_integer(json_key(json, "executionContextId"), CONTEXT_ID);
    json_decimal(json_key(json, "timestamp"), (double)unix_microseconds / 1000, 3);
    client_send(client, &message);
}

void console_log_warn(Client *client, const char *text) {
    send_line(client, "warning", text, strlen(text), clock_unix_nanoseconds() / 1000);
}

void console_log_send_pending(Client *client) {
    const ConsoleLog *log = &devtools_of(client->target)->log;
    while (client->shows_console && client->next_line < log->end && client_has_room(client)) {
        uint64_t number = client->next_line < log->first ? log->first : client->next_line;
        const LogLine *line = &log->lines[number % MAX_LOG_LINES];
        if (number > client->next_line) {
            char notice[64];
            snprintf(notice, sizeof notice, "%llu lines are not shown",
                     (unsigned long long)(number - client->next_line));
            send_line(client, "warning", notice, strlen(notice), line->unix_microseconds);
        }
        if (line->is_lost) {
            const char *notice = "A line is not shown: " NO_MEMORY;
            send_line(client, "warning", notice, strlen(notice), line->unix_microseconds);
        } else {
            send_line(client, "log", line->text.bytes, line->text.length, line->unix_microseconds);
        }
        client->next_line = number + 1;
    }
}

static void drop_oldest(ConsoleLog *log) {
    LogLine *line = &log->lines[log->first++ % MAX_LOG_LINES];
    log->bytes -= line->text.length;
    free(line->text.bytes);
}

static void end_line(ConsoleLog *log) {
    while (log->end - log->first == MAX_LOG_LINES || log->bytes > MAX_LOG_BYTES) drop_oldest(log);
    log->open_line.unix_microseconds = clock_unix_nanoseconds() / 1000;
    log->lines[log->end++ % MAX_LOG_LINES] = log->open_line;
    log->bytes += log->open_line.text.length;
    log->open_line = (LogLine){0};
}

static void append(LogLine *line, const char *bytes, size_t length) {
    if (sink_append_to_memory(&line->text, bytes, length) != 0) line->is_lost = true;
}

void console_log_print(DevTools *devtools, const char *bytes, size_t length, bool ends_line) {
    int saved_errno = errno;
    LogLine *line = &devtools->log.open_line;
    if (line->text.length <= MAX_LINE_BYTES) {
        size_t room = MAX_LINE_BYTES - line->text.length;
        append(line, bytes, length < room ? length : room);
        if (length > room) append(line, "...", 3);
    }
    if (ends_line) {
        inspector_lock();
        end_line(&devtools->log);
        for (Client *client = devtools->clients; client != NULL; client = client->next)
            console_log_send_pending(client);
        inspector_unlock();
    }
    errno = saved_errno;
}

void console_log_release(ConsoleLog *log) {
    while (log->first < log->end) drop_oldest(log);
    free(log->open_line.text.bytes);
}
