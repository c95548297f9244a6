// Chooses among the names that a C function could have, and decides when to search for one. See native_names.h.
#include "vm/observe/native_names.h"

#include "base/hash.h"
#include "base/text_put.h"
#include "vm/api/index.h"
#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/names/class_names.h"
#include "vm/names/name_search.h"
#include "vm/names/receiver.h"
#include "vm/observe/observation_state.h"

enum {
    SINGLE_SEARCH_COUNT = 16, // so many searches name one function each, so that a short-lived state pays little
    EAGER_SEARCH_COUNT = 24,  // so many may find nothing before new functions have to wait their turn
    MAX_REMEMBERED_CALLS = 4096,
    MAX_PART_BYTES = 72,
};

static bool open_index(NativeNames *names) {
    if (names->index == NULL) names->index = name_index_create();
    return names->index != NULL;
}

void native_names_release(NativeNames *names) {
    name_index_destroy(names->index);
    address_map_clear(&names->searched_functions);
    address_map_clear(&names->searched_calls);
}

// ---- Searching ----

static void report(const NameSearch *search, const Value *function, const Name *name) {
    CodeEvent event = {.kind = CODE_REPORT_BUILTIN,
                       .address = (uintptr_t)value_c_function(function),
                       .name = name->text,
                       .name_identity = name->identity};
    code_events_send(observation_of(search->vm), &event);
}

static NameSearch begin_search(const Observation *observation, const Value *wanted) {
    return (NameSearch){.vm = observation->vm, .index = observation->names.index, .wanted = wanted, .report = report};
}

// The program may take the functions out of the module before any is sampled.
void native_names_note_module(lua_State *L, const char *name) {
    Observation *observation = observation_of(L->vm);
    if (!open_index(&observation->names)) return;
    NameSearch search = begin_search(observation, NULL);
    search.reports_all = observation->names.is_listed;
    name_search_module(&search, name, L->top - 1);
}

void native_names_report_all(Observation *observation) {
    if (!open_index(&observation->names)) return;
    observation->names.is_listed = true;
    NameSearch search = begin_search(observation, NULL);
    search.report = NULL;
    name_search_everywhere(&search);
    search = begin_search(observation, NULL);
    search.reports_all = true;
    name_search_everywhere(&search);
}

static bool is_new(AddressMap *met, uintptr_t key) {
    return address_map_find(met, key) == NULL && address_map_put(met, key, 0);
}

// A C function that no table holds, such as an iterator, is met again and again. It causes one search when it is new,
// and after that the wait doubles with every search that finds nothing.
static void search_if_due(Observation *observation, const Value *function) {
    NativeNames *names = &observation->names;
    uintptr_t address = (uintptr_t)value_c_function(function);
    if (names->single_search_count < SINGLE_SEARCH_COUNT &&
        is_new(&names->searched_functions, function->tag == TAG_C_CLOSURE ? (uintptr_t)function->as.object : address)) {
        names->single_search_count++;
        NameSearch search = begin_search(observation, function);
        name_search_everywhere(&search);
        return;
    }
    bool is_eager = names->fruitless_search_count < EAGER_SEARCH_COUNT && is_new(&names->searched_functions, address);
    uint32_t doublings = names->fruitless_search_count < 16 ? names->fruitless_search_count : 16;
    if (!is_eager && names->miss_count++ < (uint64_t)16 << doublings) return;
    NameSearch search = begin_search(observation, NULL);
    name_search_everywhere(&search);
    names->fruitless_search_count = search.found_news ? 0 : names->fruitless_search_count + 1;
    names->miss_count = 0;
}

static const uint32_t *find_in_tables(Observation *observation, const Value *function) {
    NativeNames *names = &observation->names;
    if (standard_names_find_made(value_c_function(function)) != NULL || !open_index(names)) return NULL;
    if (!name_index_offer_standard(names->index, function)) search_if_due(observation, function);
    return name_index_find_function(names->index, function);
}

static Frame frame_of(const ObservedFrame *frame) {
    return (Frame){frame->position.base, frame->position.pc, frame->position.limit};
}

static const Value *first_argument(Frame frame) {
    return frame.base < frame.limit ? frame.base : &nil_value;
}

// Once for each function, place that calls it, and class of userdata that it is called on.
static const uint32_t *find_nearby(Observation *observation, Frame frame) {
    NativeNames *names = &observation->names;
    const Value *function = frame_function(&frame), *object = first_argument(frame);
    if (names->index == NULL || standard_names_find_made(value_c_function(function)) != NULL) return NULL;
    uintptr_t class = object->tag == TAG_USERDATA ? (uintptr_t)object->as.userdata->metatable : 0;
    uint64_t call = hash_mix((uintptr_t)value_c_function(function) ^ function->link, HASH_MULTIPLIER);
    if (names->searched_calls.count == MAX_REMEMBERED_CALLS) address_map_clear(&names->searched_calls);
    uintptr_t key = hash_mix(call ^ class, HASH_MULTIPLIER) | 1;
    if (!is_new(&names->searched_calls, key)) return NULL;
    NameSearch search = begin_search(observation, function);
    name_search_near(&search, frame);
    const uint32_t *position = name_index_find_function(names->index, function);
    // Another closure of this C function may come the same way.
    uint32_t unused;
    if (position != NULL) address_map_take(&names->searched_calls, key, &unused);
    return position;
}

// ---- Names that depend on the call ----

static char *append(char *end, const char *text, size_t length) {
    length = strnlen(text, length < MAX_PART_BYTES ? length : MAX_PART_BYTES);
    memcpy(end, text, length);
    end[length] = '\0';
    return end + length;
}

NativeName native_names_of_module(const char *module, NameBuffer *buffer) {
    size_t length = strnlen(module, MAX_NAME_BYTES - 1);
    char *end = text_put(buffer->text, "require \"");
    memcpy(end, module, length);
    text_put(end + length, "\"");
    return (NativeName){.text = buffer->text, .is_of_module = true};
}

// Returns NULL if the object is NULL, or has no named class.
static const char *name_after_object(const Observation *observation, const Value *object, const char *method,
                                     NameBuffer *buffer) {
    Text class =
        object != NULL ? class_names_find_of_object(observation->vm, observation->names.index, object) : (Text){0};
    if (class.length == 0) return NULL;
    class = class_names_drop_const(class);
    append(text_put(append(buffer->text, class.bytes, class.length), ":"), method, SIZE_MAX);
    return buffer->text;
}

static bool is_informative(ValueName name) {
    return name.kind != NULL && name.name[0] != '\0' && strcmp(name.name, "?") != 0;
}

// Every loop calls its function "for iterator", which would merge them all.
static const char *name_loop_function(const Frame *loop, NameBuffer *buffer) {
    ValueName source = name_iterator(frame_prototype(loop), frame_offset(loop));
    text_put(append(buffer->text, is_informative(source) ? source.name : "for", SIZE_MAX), " iterator");
    return buffer->text;
}

// The name by which Lua code called the frame's function, or NULL.
static const char *find_call_name(const Observation *observation, Frame frame, NameBuffer *buffer) {
    Frame caller = frame;
    Link link = frame_origin(caller.base)->link;
    LinkKind kind = link_kind(link);
    if ((kind != LINK_INSTRUCTION && kind != LINK_METAMETHOD) || (link & LINK_IS_TAIL)) return NULL;
    if (!frame_step_out(&caller) || !frame_is_lua(&caller)) return NULL;
    if (instruction_opcode(*caller.pc) == OP_ITERATE_CALL) {
        bool is_made = standard_names_find_made(value_c_function(frame_function(&frame))) != NULL;
        return is_made ? NULL : name_loop_function(&caller, buffer);
    }
    ValueName callee = name_callee(frame_prototype(&caller), frame_offset(&caller));
    if (!is_informative(callee)) return NULL;
    // Error messages leave out the underscores, which are there before the name.
    if (strcmp(callee.kind, "metamethod") == 0) return callee.name - strlen("__");
    if (strcmp(callee.kind, "method") != 0) return callee.name;
    // The bindings that reuse the first argument's slot call through closures.
    const Value *object = receiver_find(observation->vm, frame);
    if (object == NULL && frame_function(&frame)->tag != TAG_C_CLOSURE) object = first_argument(frame);
    const char *name = name_after_object(observation, object, callee.name, buffer);
    return name != NULL ? name : callee.name;
}

// A closure that wraps another C function is told from its like by that one.
static uint64_t identify(const Value *function) {
    uint64_t identity = (uintptr_t)value_c_function(function);
    for (uint32_t index = 0; function->tag == TAG_C_CLOSURE && index < function->as.object->extra; index++) {
        uintptr_t inner = (uintptr_t)value_c_function(&function->as.c_closure->upvalues[index]);
        if (inner != 0) identity = hash_mix(identity, HASH_MULTIPLIER) ^ inner;
    }
    return identity;
}

// ---- Choosing ----

static NativeName name_at(const Observation *observation, uint32_t position) {
    const Name *name = name_index_get(observation->names.index, position);
    return (NativeName){.text = name->text, .identity = name->identity, .is_kept = true};
}

static NativeName name_as_made(const Value *function) {
    const char *text = standard_names_find_made(value_c_function(function));
    return text != NULL ? (NativeName){.text = text, .is_kept = true} : (NativeName){.identity = identify(function)};
}

NativeName observe_name_native(Observation *observation, const ObservedFrame *observed, NameBuffer *buffer) {
    Frame frame = frame_of(observed);
    const Value *function = frame_function(&frame);
    if (observed->native == NULL) return (NativeName){0};
    if (observed->native == package_require && value_is_string(first_argument(frame)))
        return native_names_of_module(first_argument(frame)->as.string->bytes, buffer);

    const uint32_t *position = name_index_find_function(observation->names.index, function);
    if (position == NULL) position = find_in_tables(observation, function);
    if (position == NULL) position = find_nearby(observation, frame);
    if (position == NULL) {
        const char *text = find_call_name(observation, frame, buffer);
        return text != NULL ? (NativeName){.text = text, .identity = identify(function)} : name_as_made(function);
    }
    const Name *name = name_index_get(observation->names.index, *position);
    bool has_named_object =
        first_argument(frame)->tag == TAG_USERDATA && first_argument(frame)->as.object->flags & FLAG_NAMED;
    bool is_method = name->rank == RANK_METHOD || name->rank >= RANK_METHOD_OF_GLOBAL;
    if (*position & NAME_IS_SHARED || (is_method && has_named_object)) {
        const char *method = name->text + name->class_length + (name->class_length > 0);
        const char *text = name_after_object(observation, first_argument(frame), method, buffer);
        if (text != NULL) return (NativeName){.text = text, .identity = name->identity};
    }
    return name_at(observation, *position);
}

NativeName observe_name_function(Observation *observation, lua_CFunction function) {
    Value value = {.as.c_function = function, .tag = TAG_C_FUNCTION};
    const uint32_t *position = name_index_find_function(observation->names.index, &value);
    if (position == NULL) position = find_in_tables(observation, &value);
    return position != NULL ? name_at(observation, *position) : name_as_made(&value);
}

NativeName observe_name_address(lua_CFunction function, NameBuffer *buffer) {
    if (standard_names_find(function, buffer->text)) return (NativeName){.text = buffer->text};
    return name_as_made(&(Value){.as.c_function = function, .tag = TAG_C_FUNCTION});
}

bool observe_is_part_of_require(const ObservedFrame *frame) {
    Frame caller = frame_of(frame);
    return package_is_searcher(frame->native) && frame_step_out(&caller) &&
           value_c_function(frame_function(&caller)) == package_require;
}

bool observe_give_name(lua_State *L, int index, const char *name) {
    Observation *observation = observe_open(L);
    return observation != NULL && open_index(&observation->names) &&
           name_index_give(observation->names.index, index_to_value(L, index), name);
}
