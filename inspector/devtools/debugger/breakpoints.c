// See breakpoints.h.
#include "inspector/devtools/debugger/breakpoints.h"

#include "base/grow.h"
#include "base/text_put.h"
#include "inspector/devtools/console_input.h"
#include "inspector/devtools/debugger/client_text.h"
#include "inspector/devtools/debugger/debugging.h"
#include "inspector/devtools/debugger/url_pattern.h"

#include <string.h>

static Profiler *profiler_of(const Debugging *debugging) {
    return debugging->devtools->service.target->profiler;
}

// ---- Requests ----

static void free_breakpoint(Breakpoint *breakpoint) {
    url_pattern_free(breakpoint->pattern);
    free(breakpoint->id);
    free(breakpoint->code);
    free(breakpoint->locations);
    free(breakpoint);
}

static bool has_parameter(const Call *call, const char *name) {
    return request_reader()->find_parameter(call->request, name).type != PARAMETER_ABSENT;
}

// The id spells out the place, so that a second breakpoint there is known by it.
static void read_place(Call *call, BreakpointForm form, Breakpoint *breakpoint) {
    bool is_by_url = form == BREAKPOINT_BY_URL;
    const char *column_name = is_by_url ? "columnNumber" : "location.columnNumber";
    int32_t line = call_read_integer(call, is_by_url ? "lineNumber" : "location.lineNumber");
    int32_t column = has_parameter(call, column_name) ? call_read_integer(call, column_name) : 0;
    enum { URL, PATTERN, SCRIPT };
    static const char *const names[] = {"url", "urlRegex", "location.scriptId"};
    int kind = !is_by_url ? SCRIPT : has_parameter(call, "url") ? URL : PATTERN;
    if (call->error == ERROR_NONE && is_by_url && !has_parameter(call, names[kind]))
        call_fail(call, "Either url or urlRegex must be specified.");
    if (call->error == ERROR_NONE && (line < 0 || line == INT32_MAX)) call_fail(call, "Incorrect line number");
    const char *place = call_read_text(call, names[kind], NULL);
    if (call->error != ERROR_NONE) return;

    char start[48];
    size_t start_length = (size_t)snprintf(start, sizeof start, "%d:%d:%d:", kind + (int)form, line, column);
    breakpoint->line = line + 1;
    breakpoint->id = malloc(start_length + strlen(place) + 1);
    if (breakpoint->id == NULL) {
        call_fail(call, NO_MEMORY);
        return;
    }
    text_put(text_put(breakpoint->id, start), place);
    if (kind == URL) breakpoint->url = breakpoint->id + start_length;
    if (kind == PATTERN) url_pattern_add(&breakpoint->pattern, call, place);
    if (kind == SCRIPT) breakpoint->script = debugging_read_script(call, names[kind]);
}

static void read_condition(Call *call, Breakpoint *breakpoint) {
    const char *text = call_read_text(call, "condition", "");
    size_t length = console_input_measure(text);
    if (call->error != ERROR_NONE || length == 0) return;
    breakpoint->code = client_text_convert_condition(text, length, &breakpoint->logs);
    if (breakpoint->code == NULL) call_fail(call, NO_MEMORY);
}

// Returns the link to the client's breakpoint with this id, or else the end of the list.
static Breakpoint **find_link(Client *client, const char *id) {
    Breakpoint **link = &debugging_of(client->target)->breakpoints.first;
    while (*link != NULL && ((*link)->session != client->debug.session || strcmp((*link)->id, id) != 0))
        link = &(*link)->next;
    return link;
}

Breakpoint *breakpoints_add(Call *call, BreakpointForm form) {
    Client *client = call->client;
    Breakpoints *breakpoints = &debugging_of(client->target)->breakpoints;
    Breakpoint *breakpoint = breakpoints->count < MAX_BREAKPOINTS ? calloc(1, sizeof *breakpoint) : NULL;
    if (breakpoint == NULL) {
        call_fail(call, breakpoints->count < MAX_BREAKPOINTS ? NO_MEMORY : "There are too many breakpoints");
        return NULL;
    }
    read_place(call, form, breakpoint);
    read_condition(call, breakpoint);
    Breakpoint **link = call->error == ERROR_NONE ? find_link(client, breakpoint->id) : NULL;
    if (link != NULL && *link != NULL) call_fail(call, "Breakpoint at specified location already exists.");
    if (link == NULL || *link != NULL) {
        free_breakpoint(breakpoint);
        return NULL;
    }
    breakpoint->session = client->debug.session;
    breakpoint->lasts_until_pause = form == BREAKPOINT_TO_CONTINUE_TO;
    breakpoints->count++;
    target_ask(client->target);
    return *link = breakpoint;
}

void breakpoints_remove(Client *client, const char *id) {
    Breakpoint *breakpoint = *find_link(client, id);
    if (breakpoint != NULL) breakpoint->session = 0;
    target_ask(client->target);
}

// ---- Placing ----

static Client *find_owner(const Debugging *debugging, const Breakpoint *breakpoint) {
    return breakpoint->session != 0 ? debugging_find_client(debugging, breakpoint->session) : NULL;
}

static bool is_for_script(const Debugging *debugging, const Breakpoint *breakpoint, ScriptId script) {
    if (breakpoint->script != 0) return breakpoint->script == script;
    const char *url = frame_table_script_url(profiler_of(debugging)->frames, script);
    return breakpoint->url != NULL ? url_is_named_by(url, breakpoint->url)
                                   : url_pattern_matches(breakpoint->pattern, url);
}

// Returns the line that `line` moves down to, or 0. A line outside all of the functions stays where it is, since the
// chunk that had it may be loaded again.
static int resolve_line(const Breakpoints *breakpoints, uint32_t first, ScriptId script, int line) {
    int found = 0;
    bool is_spanned = false;
    for (uint32_t index = first; index < breakpoints->function_count; index++) {
        const LiveFunction *function = &breakpoints->functions[index];
        if (function->script != script) continue;
        is_spanned |= observe_function_spans(function->prototype, line);
        int own = observe_find_breakable_line(function->prototype, line);
        if (own != 0 && (found == 0 || own < found)) found = own;
    }
    return is_spanned ? found : 0;
}

static bool add_site(Debugging *debugging, Breakpoint *breakpoint, LiveFunction *function, int line) {
    Breakpoints *breakpoints = &debugging->breakpoints;
    Site *sites = grow_array(breakpoints->sites, breakpoints->site_count, &breakpoints->site_capacity, sizeof *sites);
    if (sites == NULL) return false;
    breakpoints->sites = sites;
    if (!observe_set_breakpoint(debugging->debugger, function->prototype, line, true)) return false;
    sites[breakpoints->site_count++] = (Site){breakpoint, function->prototype, function->id, line};
    function->has_had_sites = true;
    return true;
}

static bool add_location(Client *client, Breakpoint *breakpoint, ScriptLine location, bool tells) {
    for (uint32_t index = 0; index < breakpoint->location_count; index++) {
        const ScriptLine *known = &breakpoint->locations[index];
        if (known->script == location.script && known->line == location.line) return true;
    }
    ScriptLine *locations = grow_array(breakpoint->locations, breakpoint->location_count,
                                       &breakpoint->location_capacity, sizeof *locations);
    if (locations == NULL) return false;
    breakpoint->locations = locations;
    locations[breakpoint->location_count++] = location;
    if (!tells || breakpoint->lasts_until_pause) return true;
    Message message;
    Json *json = message_begin_event(&message, "Debugger.breakpointResolved");
    json_string(json_key(json, "breakpointId"), breakpoint->id);
    debugging_write_location(json_key(json, "location"), location.script, location.line);
    debugging_queue_event(client, &message);
    return true;
}

// In the script's functions from position `first` on. Returns whether it is for that script at all. A client whose
// breakpoint would be missed is dropped.
static bool place_in_script(Debugging *debugging, Breakpoint *breakpoint, uint32_t first, bool tells) {
    Breakpoints *breakpoints = &debugging->breakpoints;
    ScriptId script = breakpoints->functions[first].script;
    Client *client = find_owner(debugging, breakpoint);
    if (client == NULL || !is_for_script(debugging, breakpoint, script)) return false;
    int line = resolve_line(breakpoints, first, script, breakpoint->line);
    if (line == 0) return true;
    bool has_memory = add_location(client, breakpoint, (ScriptLine){script, line}, tells);
    for (uint32_t index = first; index < breakpoints->function_count && has_memory; index++) {
        LiveFunction *function = &breakpoints->functions[index];
        if (function->script == script && observe_find_breakable_line(function->prototype, line) == line)
            has_memory = add_site(debugging, breakpoint, function, line);
    }
    if (has_memory) return true;
    connection_drop(client->connection);
    target_wake_servers(client->target);
    return true;
}

void breakpoints_place_new(Debugging *debugging, const Breakpoint *untold) {
    Breakpoints *breakpoints = &debugging->breakpoints;
    // No script is announced while the program is held.
    if (debugging->devtools->is_held) return;
    for (Breakpoint *breakpoint = breakpoints->first; breakpoint != NULL; breakpoint = breakpoint->next) {
        if (breakpoint->is_placed) continue;
        bool *is_seen = calloc(frame_table_count_scripts(profiler_of(debugging)->frames) + 1, sizeof *is_seen);
        if (is_seen == NULL) return;
        for (uint32_t index = 0; index < breakpoints->function_count; index++) {
            ScriptId script = breakpoints->functions[index].script;
            if (!is_seen[script]) place_in_script(debugging, breakpoint, index, breakpoint != untold);
            is_seen[script] = true;
        }
        free(is_seen);
        breakpoint->is_placed = true;
        address_map_clear(&breakpoints->passed_scripts);
    }
}

// ---- Removing ----

static bool has_site(const Breakpoints *breakpoints, const Prototype *prototype, int line) {
    for (uint32_t index = 0; index < breakpoints->site_count; index++) {
        if (breakpoints->sites[index].prototype == prototype && breakpoints->sites[index].line == line) return true;
    }
    return false;
}

static void remove_sites(Debugging *debugging, const Breakpoint *breakpoint) {
    Breakpoints *breakpoints = &debugging->breakpoints;
    for (uint32_t index = breakpoints->site_count; index-- > 0;) {
        Site site = breakpoints->sites[index];
        if (site.breakpoint != breakpoint) continue;
        breakpoints->sites[index] = breakpoints->sites[--breakpoints->site_count];
        if (!has_site(breakpoints, site.prototype, site.line))
            observe_set_breakpoint(debugging->debugger, site.prototype, site.line, false);
    }
}

// The registry has its compiled code under its address.
static void forget_code(const Breakpoint *breakpoint, lua_State *L) {
    inspector_unlock();
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, breakpoint) != LUA_TNIL) {
        lua_pushnil(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, breakpoint);
    }
    lua_pop(L, 1);
    inspector_lock();
}

void breakpoints_free_ended(Debugging *debugging, lua_State *L) {
    for (Breakpoint **link = &debugging->breakpoints.first; *link != NULL;) {
        Breakpoint *breakpoint = *link;
        if (find_owner(debugging, breakpoint) != NULL) {
            link = &breakpoint->next;
            continue;
        }
        *link = breakpoint->next;
        debugging->breakpoints.count--;
        remove_sites(debugging, breakpoint);
        if (breakpoint->code != NULL) forget_code(breakpoint, L);
        free_breakpoint(breakpoint);
    }
}

void breakpoints_find_hits(Breakpoints *breakpoints, const Prototype *prototype, int line) {
    for (Breakpoint *breakpoint = breakpoints->first; breakpoint != NULL; breakpoint = breakpoint->next)
        breakpoint->is_hit = false;
    for (uint32_t index = 0; index < breakpoints->site_count; index++) {
        const Site *site = &breakpoints->sites[index];
        if (site->prototype == prototype && site->line == line) site->breakpoint->is_hit = true;
    }
}

// ---- The functions that are alive ----

typedef struct Listing {
    Debugging *debugging;
    FunctionDescription last; // whose script is known
    ScriptId script;
    bool has_failed;
} Listing;

static void add_function(void *context, Prototype *prototype) {
    Listing *listing = context;
    Breakpoints *breakpoints = &listing->debugging->breakpoints;
    const Profiler *profiler = profiler_of(listing->debugging);
    FunctionDescription function;
    observe_describe_function(profiler->observation, prototype, &function);
    if (address_map_find(&breakpoints->function_positions, function.id) != NULL) return;
    if (function.chunk_name != listing->last.chunk_name || function.folder != listing->last.folder ||
        function.is_from_file != listing->last.is_from_file)
        listing->script = frame_table_add_script(profiler->frames, &function);
    listing->last = function;
    LiveFunction *functions = grow_array(breakpoints->functions, breakpoints->function_count,
                                         &breakpoints->function_capacity, sizeof *functions);
    if (functions != NULL) breakpoints->functions = functions;
    if (functions != NULL && listing->script != 0 &&
        address_map_put(&breakpoints->function_positions, function.id, breakpoints->function_count)) {
        functions[breakpoints->function_count++] = (LiveFunction){prototype, function.id, listing->script, false};
    } else {
        listing->has_failed = true;
    }
}

static bool add_functions(Debugging *debugging, const Prototype *root) {
    Listing listing = {.debugging = debugging};
    observe_list_functions(debugging->debugger, root, add_function, &listing);
    return !listing.has_failed;
}

bool breakpoints_list_functions(Debugging *debugging) {
    return add_functions(debugging, NULL);
}

// The first event of a chunk is for its outermost function.
static void note_chunk(Debugging *debugging, const CodeEvent *event) {
    Breakpoints *breakpoints = &debugging->breakpoints;
    if (address_map_find(&breakpoints->function_positions, event->function_id) != NULL) return;
    uint32_t first = breakpoints->function_count;
    bool has_memory = add_functions(debugging, event->prototype), is_passed = has_memory;
    ScriptId script = has_memory ? breakpoints->functions[first].script : 0;
    if (has_memory && address_map_find(&breakpoints->passed_scripts, script) != NULL) return;
    inspector_lock();
    for (Breakpoint *breakpoint = breakpoints->first; breakpoint != NULL && has_memory; breakpoint = breakpoint->next) {
        if (breakpoint->is_placed && place_in_script(debugging, breakpoint, first, true)) is_passed = false;
    }
    if (is_passed) address_map_put(&breakpoints->passed_scripts, script, 0);
    for (Client *client = debugging->devtools->clients; client != NULL && !has_memory; client = client->next) {
        if (client_is_debugging(client)) connection_drop(client->connection);
    }
    if (!has_memory) target_wake_servers(debugging->devtools->service.target);
    inspector_unlock();
}

static void note_deletion(Debugging *debugging, uint64_t id) {
    Breakpoints *breakpoints = &debugging->breakpoints;
    observe_forget_function(debugging->debugger, id);
    uint32_t position = 0;
    if (!address_map_take(&breakpoints->function_positions, id, &position)) return;
    LiveFunction *function = &breakpoints->functions[position];
    for (uint32_t index = function->has_had_sites ? breakpoints->site_count : 0; index-- > 0;) {
        if (breakpoints->sites[index].function_id == id)
            breakpoints->sites[index] = breakpoints->sites[--breakpoints->site_count];
    }
    *function = breakpoints->functions[--breakpoints->function_count];
    if (function->id != id) *address_map_find(&breakpoints->function_positions, function->id) = position;
}

void breakpoints_note_code(Debugging *debugging, const CodeEvent *event) {
    if (event->kind == CODE_CREATE) note_chunk(debugging, event);
    if (event->kind == CODE_DELETE) note_deletion(debugging, event->function_id);
}

void breakpoints_forget_functions(Breakpoints *breakpoints) {
    free(breakpoints->functions);
    address_map_clear(&breakpoints->function_positions);
    address_map_clear(&breakpoints->passed_scripts);
    breakpoints->functions = NULL;
    breakpoints->function_count = breakpoints->function_capacity = 0;
}

void breakpoints_release(Breakpoints *breakpoints) {
    for (Breakpoint *next; breakpoints->first != NULL; breakpoints->first = next) {
        next = breakpoints->first->next;
        free_breakpoint(breakpoints->first);
    }
    breakpoints_forget_functions(breakpoints);
    free(breakpoints->sites);
}
