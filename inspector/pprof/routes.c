// See routes.h.
#include "inspector/pprof/routes.h"

#include "inspector/pprof/cpu_scrape.h"
#include "inspector/pprof/heap_scrape.h"
#include "inspector/pprof/scrape.h"
#include "inspector/pprof/wait_scrape.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SCRAPE_SECONDS = 30 };

// Returns 0 unless it is a whole number in range.
static uint32_t read_seconds(const char *text) {
    size_t length = strspn(text, "0123456789");
    if (length == 0 || (text[length] != '\0' && text[length] != '&')) return 0;
    unsigned long seconds = strtoul(text, NULL, 10);
    return seconds <= MAX_SCRAPE_SECONDS ? (uint32_t)seconds : 0;
}

static void refuse_seconds(Connection *connection) {
    char reason[64];
    snprintf(reason, sizeof reason, "seconds must be a whole number from 1 to %d.", MAX_SCRAPE_SECONDS);
    connection_refuse(connection, HTTP_BAD_REQUEST, reason);
}

// As in Go, what is not a number counts as 0.
static GoTextLevel read_debug_level(const HttpRequest *request) {
    const char *text = http_find_parameter(request->query, "debug");
    long level = text != NULL ? strtol(text, NULL, 10) : 0;
    return level == 0 ? GO_TEXT_NONE : level < 2 ? GO_TEXT_COUNTS : GO_TEXT_TRACEBACKS;
}

static void scrape_waits(Connection *connection, const HttpRequest *request, const char *seconds_text) {
    uint32_t seconds = seconds_text != NULL ? read_seconds(seconds_text) : 0;
    if (seconds_text != NULL && seconds == 0) {
        refuse_seconds(connection);
    } else {
        wait_scrape_start(connection, (WaitQuery){VIEW_WAIT, seconds, read_debug_level(request)});
    }
}

static void scrape_cpu(Connection *connection, const HttpRequest *request, const char *seconds_text) {
    uint32_t seconds = seconds_text != NULL ? read_seconds(seconds_text) : DEFAULT_SCRAPE_SECONDS;
    const char *native = http_find_parameter(request->query, "native");
    if (seconds == 0) {
        refuse_seconds(connection);
    } else if (native == NULL) {
        cpu_scrape_answer(connection, seconds, CPU_SCRAPE_BY_FLAG);
    } else if (strspn(native, "01") == 1 && strcspn(native, "&") == 1) {
        cpu_scrape_answer(connection, seconds, native[0] == '1' ? CPU_SCRAPE_NATIVE : CPU_SCRAPE_PLAIN);
    } else {
        connection_refuse(connection, HTTP_BAD_REQUEST, "native must be 0 or 1.");
    }
}

bool pprof_routes_answer(Connection *connection, const HttpRequest *request) {
    const char *seconds = http_find_parameter(request->query, "seconds");
    bool is_heap = http_is_route(request, "/debug/pprof/heap");
    if (http_is_route(request, "/debug/pprof/profile")) {
        scrape_cpu(connection, request, seconds);
    } else if (is_heap || http_is_route(request, "/debug/pprof/allocs")) {
        // Totals passed off as the change over some seconds would be a wrong profile.
        if (seconds != NULL) {
            connection_refuse(connection, HTTP_BAD_REQUEST,
                              "This route takes no seconds; compare two with -diff_base.");
        } else {
            heap_scrape_answer(connection, is_heap ? VIEW_LIVE_HEAP : VIEW_ALLOCATED_HEAP, request->query);
        }
    } else if (http_is_route(request, "/debug/pprof/goroutine")) {
        wait_scrape_start(connection, (WaitQuery){VIEW_COROUTINES, 0, read_debug_level(request)});
    } else if (http_is_route(request, "/debug/pprof/block")) {
        scrape_waits(connection, request, seconds);
    } else if (http_is_route(request, "/debug/pprof/mutex")) {
        // Lua has no locks. But collectors ask every target for this, and report it as failing without a profile.
        scrape_send_empty(connection, PPROF_CONTENTION);
    } else if (http_is_route(request, "/debug/pprof")) {
        static const char list[] =
            "/debug/pprof/profile?seconds=30\n/debug/pprof/heap\n/debug/pprof/allocs\n"
            "/debug/pprof/goroutine\n/debug/pprof/goroutine?debug=1\n/debug/pprof/block\n/debug/pprof/block?seconds=30\n";
        connection_respond(connection, HTTP_OK, TEXT_TYPE, list, strlen(list));
    } else {
        return false;
    }
    return true;
}
