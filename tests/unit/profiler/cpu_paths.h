// Looks things up in a CPU profile by name. It needs no test framework.
#ifndef TYCHO_TESTS_UNIT_PROFILER_CPU_PATHS_H
#define TYCHO_TESTS_UNIT_PROFILER_CPU_PATHS_H

#include "tycho.h"

#include <stdio.h>
#include <string.h>

typedef struct PathText {
    char text[2048];
} PathText;

static inline void support_append_path(PathText *path, const TychoCpuProfile *profile, uint32_t id) {
    const TychoCpuNode *node = Tycho_GetCpuNode(profile, id);
    if (node->parent_id > 1) support_append_path(path, profile, node->parent_id);
    size_t length = strlen(path->text);
    snprintf(path->text + length, sizeof path->text - length, "%s%s", length > 0 ? ";" : "", node->frame->name);
}

// The names from the root down to a node, joined by semicolons.
static inline PathText support_path(const TychoCpuProfile *profile, uint32_t id) {
    PathText path = {""};
    support_append_path(&path, profile, id);
    return path;
}

// The first node of that name, or NULL.
static inline const TychoCpuNode *support_find(const TychoCpuProfile *profile, const char *name) {
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (strcmp(node->frame->name, name) == 0) break;
    }
    return node;
}

// The ticks at and under the nodes whose path is `path`.
static inline uint64_t support_count_ticks(const TychoCpuProfile *profile, const char *path) {
    uint64_t ticks = 0;
    const TychoCpuNode *node;
    for (uint32_t id = 2; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        PathText own = support_path(profile, id);
        if (strcmp(own.text, path) == 0) ticks += node->total_ticks;
    }
    return ticks;
}

#endif
