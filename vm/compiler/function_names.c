// Names functions after where they are defined or passed. Only profiles and listings show these names.
#include "vm/compiler/function_names.h"

#include "vm/compiler/parser.h"

#include "base/text_put.h"

#include <string.h>

enum { MAX_QUOTED_BYTES = 48 };

static Prototype *prototype_of(const Parser *parser, const Expression *function) {
    return parser->function->children.items[function->index];
}

// Most constructors hold only data, and are not worth going through.
static bool may_hold_functions(const Parser *parser, const Expression *value) {
    uint32_t count = parser->function->children.count;
    return value->kind == EXPRESSION_TABLE && count > 0 &&
           parser->function->children.items[count - 1]->last_line >= value->own_line;
}

static void set_owner_of_fields(Parser *parser, const Expression *table, String *owner) {
    for (const Expression *field = table->fields; field != NULL; field = field->next) {
        bool has_key = field->kind == EXPRESSION_NAMED_FIELD || field->kind == EXPRESSION_KEYED_FIELD;
        const Expression *value = has_key ? field->right : field;
        if (value->kind != EXPRESSION_FUNCTION) continue;
        Prototype *prototype = prototype_of(parser, value);
        prototype->owner = owner;
        barrier_any(parser->workspace.L->vm, &prototype->header);
    }
}

void parser_name_function(Parser *parser, const Expression *value, String *name) {
    if (may_hold_functions(parser, value)) set_owner_of_fields(parser, value, name);
    if (value->kind != EXPRESSION_FUNCTION) return;
    Prototype *prototype = prototype_of(parser, value);
    prototype->name = name;
    barrier_any(parser->workspace.L->vm, &prototype->header);
}

// The name of a variable, or the key of a field or a method; else NULL.
static String *find_last_name(const Parser *parser, const Expression *path) {
    if (path->kind == EXPRESSION_FIELD || path->kind == EXPRESSION_METHOD) return path->key;
    bool is_variable = path->kind == EXPRESSION_REGISTER || path->kind == EXPRESSION_UPVALUE;
    return is_variable ? parser->variables.items[path->variable].name : NULL;
}

String *function_name_from_path(Workspace *workspace, String *const *parts, uint32_t count, bool is_method) {
    if (count == 1) return parts[0];
    workspace->text.count = 0;
    for (uint32_t index = count - 1; index > 0; index--) {
        workspace_append_text(workspace, parts[index]->bytes, parts[index]->length);
        workspace_append_text(workspace, index == 1 && is_method ? ":" : ".", 1);
    }
    workspace_append_text(workspace, parts[0]->bytes, parts[0]->length);
    return workspace_string(workspace, workspace->text.items, workspace->text.count);
}

void parser_name_after_target(Parser *parser, const Expression *value, const Expression *target, bool is_method) {
    if (may_hold_functions(parser, value)) set_owner_of_fields(parser, value, find_last_name(parser, target));
    if (value->kind != EXPRESSION_FUNCTION) return;
    String *parts[MAX_NAME_PARTS];
    uint32_t count = 0;
    for (; count < MAX_NAME_PARTS && (parts[count] = find_last_name(parser, target)) != NULL; target = target->left) {
        count++;
        if (target->kind != EXPRESSION_FIELD || target->is_global) break;
    }
    if (count > 0)
        parser_name_function(parser, value, function_name_from_path(&parser->workspace, parts, count, is_method));
}

// The string may be long, and each of a call's functions could be given a copy. Returns the end of what it wrote.
static char *append_start_of(char *end, const String *string) {
    size_t length = strnlen(string->bytes, MAX_QUOTED_BYTES);
    bool is_cut = length < string->length;
    while (is_cut && length > 0 && ((uint8_t)string->bytes[length] & 0xC0) == 0x80) length--; // inside a character
    memcpy(end, string->bytes, length);
    return is_cut ? text_put(end + length, "...") : end + length;
}

String *function_name_for_callback(Workspace *workspace, const String *callee, const String *label) {
    char text[2 * (size_t)MAX_QUOTED_BYTES + sizeof "...(\"...\") callback"];
    char *end = append_start_of(text, callee);
    end = label != NULL ? text_put(append_start_of(text_put(end, "(\""), label), "\")") : text_put(end, "()");
    end = text_put(end, " callback");
    return workspace_string(workspace, text, (size_t)(end - text));
}

static const String *find_string_argument(const Expression *call) {
    for (const Expression *argument = call->right; argument != NULL; argument = argument->next) {
        if (expression_is_string(argument)) return argument->as.string;
    }
    return NULL;
}

static String *make_callback_name(Parser *parser, const Expression *call) {
    const String *label = find_string_argument(call);
    // As in `describe "a list" (function() end)`.
    if (label == NULL && call->left->kind == EXPRESSION_CALL) {
        call = call->left;
        label = find_string_argument(call);
    }
    const String *callee = find_last_name(parser, call->left);
    return callee != NULL ? function_name_for_callback(&parser->workspace, callee, label) : NULL;
}

void parser_name_callbacks(Parser *parser, const Expression *call) {
    String *name = NULL;
    for (const Expression *argument = call->right; argument != NULL; argument = argument->next) {
        if (argument->kind != EXPRESSION_FUNCTION) continue;
        if (name == NULL && (name = make_callback_name(parser, call)) == NULL) return;
        parser_name_function(parser, argument, name);
    }
}
