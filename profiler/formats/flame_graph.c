// Draws a view as a flame graph: one SVG file that needs nothing else. Callers are above their callees, and the
// heaviest comes first. It is complete as a still picture; where scripts run, it also zooms, searches, and switches to
// the same graph from the bottom up.
//
// Thread: any.
// Invariant: the user's text is only ever an element's content, never an attribute or part of the script.
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// In pixels. The script reads what it needs of these from the root's box.
enum { WIDTH = 1200, MARGIN = 16, GRAPH_WIDTH = WIDTH - 2 * MARGIN, HEADER = 94, FOOTER = 16, ROW = 20, PADDING = 5 };
static const double character_width = 7.25;

// Boxes narrower than this share are left out. It is a fifth of a pixel, which can still be seen after zooming.
static const double smallest_share = 0.2 / GRAPH_WIDTH;

// From the bottom up, each function repeats the paths to it. Narrow ones would make the file many times larger.
static const double smallest_caller_share = 3.0 / GRAPH_WIDTH;

// A change is drawn in grey unless it is this many standard deviations of sampling, and this share of the box.
static const double telling_deviations = 3, telling_share = 0.01;

// The fonts have properties of their own, since rsvg-convert does not know the shorthand.
static const char style[] =
    "text{font-family:'DejaVu Sans Mono',Menlo,Consolas,monospace;font-size:12px;fill:#24211d;white-space:pre}"
    ".ui text{font-family:system-ui,'Helvetica Neue',Arial,sans-serif;font-size:13px;fill:#635d55}"
    ".ui .heading{font-weight:600;fill:#24211d}"
    ".ui .button{fill:#1a5fb4;cursor:pointer}.recursive{stroke:#7a6f62;stroke-dasharray:3 2}"
    "#boxes g{cursor:pointer}#boxes g:hover rect{stroke:#24211d}#boxes text{pointer-events:none}"
    "#boxes tspan{fill-opacity:.6}.above{opacity:.5}.miss rect{fill:#ebe8e3}.hidden{display:none}";

// The graph that is shown is #boxes. The other has <desc> in place of each <title> until it is first shown, so that
// tools which read the titles find one graph.
static const char script[] =
    "const byId = id => document.getElementById(id), svg = document.documentElement;\n"
    "const make = (tag, textContent) => Object.assign(document.createElementNS(svg.namespaceURI, tag), {textContent});\n"
    "let boxes, root, left, full, wanted = '';\n"
    "const say = text => {\n"
    "  byId('detail').textContent = text || byId('boxes').dataset.hint + ' Click to zoom, Escape to zoom out, / to search.';\n"
    "};\n"
    "function show(graph) {\n"
    "  boxes = [...graph.children].map(node => {\n"
    "    const [note, rect, text] = node.children, title = note.textContent;\n"
    "    if (note.tagName === 'desc') note.replaceWith(make('title', title));\n"
    "    const [start, size, depth, split, share] = node.dataset.box.split(' ').map(Number);\n"
    "    const box = {node, rect, text, start, size, depth, split, share, label: [...title.split('\\n')[0]]};\n"
    "    node.onclick = () => zoom(box);\n"
    "    node.onmouseenter = () => say(title.replace('\\n', ' \\u2014 '));\n"
    "    node.onmouseleave = () => say();\n"
    "    return box;\n"
    "  });\n"
    "  root = boxes[0];\n"
    "  [left, full] = [left ?? +root.rect.getAttribute('x'), full ?? +root.rect.getAttribute('width')];\n"
    "  svg.setAttribute('height', svg.viewBox.baseVal.height = +graph.dataset.height);\n"
    "  byId('turn').textContent = byId('other').dataset.name;\n"
    "  say();\n"
    "}\n"
    "function turn() {\n"
    "  zoom(root);\n"
    "  const [shown, other] = [byId('boxes'), byId('other')];\n"
    "  [shown.id, other.id] = ['other', 'boxes'];\n"
    "  for (const graph of [shown, other]) graph.classList.toggle('hidden');\n"
    "  show(other);\n"
    "  search(wanted);\n"
    "}\n"
    "function zoom(focus) {\n"
    "  for (const box of boxes) {\n"
    "    const from = Math.max(box.start, focus.start), to = Math.min(box.start + box.size, focus.start + focus.size);\n"
    "    box.node.classList.toggle('hidden', to <= from);\n"
    "    box.node.classList.toggle('above', box.depth < focus.depth);\n"
    "    if (to <= from) continue;\n"
    "    const x = left + (from - focus.start) / focus.size * full, width = (to - from) / focus.size * full;\n"
    "    box.rect.setAttribute('x', x);\n"
    "    box.rect.setAttribute('width', width > 3 ? width - 1 : width);\n"
    "    box.text.setAttribute('x', x + 5);\n"
    "    const room = Math.floor((width - 10) / 7.25), name = box.label.slice(0, box.split);\n"
    "    box.text.textContent = room < 4 ? '' : name.length <= room ? name.join('')\n"
    "      : name.slice(0, room - 3).join('') + '...';\n"
    "    const brief = box.label.slice(box.split).join('').replace(/.*\\//, ' ');\n"
    "    if (name.length + brief.length <= room) box.text.append(make('tspan', brief));\n"
    "  }\n"
    "  byId('reset').classList.toggle('hidden', focus === root);\n"
    "}\n"
    "function search(text) {\n"
    "  let found = 0, end = 0, largest = 0;\n"
    "  wanted = text;\n"
    "  for (const box of boxes) {\n"
    "    const hit = box.label.join('').toLowerCase().includes(wanted.toLowerCase());\n"
    "    box.node.classList.toggle('miss', !hit);\n"
    "    if (hit) largest = Math.max(largest, box.share);\n"
    "    if (hit && box.start >= end) { found += box.size; end = box.start + box.size; }\n"
    "  }\n"
    "  const percent = Math.max(100 * found / root.size, largest);\n"
    "  byId('search').textContent = wanted ? `${wanted}: ${percent.toFixed(1)}%` : 'Search';\n"
    "}\n"
    "const ask = () => search(prompt('Highlight the functions whose name or file contains:') || '');\n"
    "byId('reset').onclick = () => zoom(root);\n"
    "byId('search').onclick = ask;\n"
    "byId('turn').onclick = turn;\n"
    "for (const id of ['search', 'turn']) byId(id).classList.remove('hidden');\n"
    "addEventListener('keydown', event => {\n"
    "  if (event.key === 'Escape') { zoom(root); search(''); }\n"
    "  if (event.key === '/') { event.preventDefault(); ask(); }\n"
    "});\n"
    "svg.style.cssText = 'width:100%;height:auto;background:#fdfcfa';\n"
    "show(byId('boxes'));\n";

typedef struct Colour {
    int hue, saturation, lightness;
} Colour;

static const Colour lua_colour = {30, 92, 72};
static const Colour native_colour = {195, 55, 74};
static const Colour machine_colour = {115, 42, 74};
static const Colour collector_colour = {275, 48, 80};
static const Colour other_colour = {35, 10, 84};

// These are for the largest changes. Smaller ones are paler.
static const Colour gain_colour = {4, 90, 66};
static const Colour loss_colour = {212, 85, 66};

typedef struct Graph {
    const char *name;
    const char *hint;
    Outline outline;
    unsigned height;
} Graph;

typedef struct Painter {
    Sink *sink;
    const View *view;
    const Baseline *baseline; // may be NULL
    WorkingFolder folder;
    Sink text; // passes what it gets to the output as XML text
    Graph top_down;
    Graph bottom_up;
    const Graph *shown;

    // The graph in progress.
    const Graph *graph;
    int64_t *starts; // by depth: the width to the left of the next box
} Painter;

static int pass_as_xml(void *context, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        switch (bytes[i]) {
        case '<': sink_text(context, "&lt;"); break;
        case '>': sink_text(context, "&gt;"); break;
        case '&': sink_text(context, "&amp;"); break;
        default: sink_byte(context, bytes[i]);
        }
    }
    return 0;
}

// A number from -range to range that is the same for the same text.
static int hash_to_offset(const char *text, int range) {
    uint32_t hash = 2166136261U;
    for (; *text != '\0'; text++) hash = (hash ^ (uint8_t)*text) * 16777619U;
    return (int)((hash >> 8) % (uint32_t)(2 * range + 1)) - range;
}

// A file's functions share a hue, and a function has the same colour in every graph.
static Colour choose_colour(const TychoFrame *frame) {
    if (frame->kind == TYCHO_FRAME_SPECIAL) return view_frame_is_collector(frame) ? collector_colour : other_colour;
    Colour colour = frame->kind == TYCHO_FRAME_LUA       ? lua_colour
                    : frame->kind == TYCHO_FRAME_MACHINE ? machine_colour
                                                         : native_colour;
    if (frame->kind != TYCHO_FRAME_NATIVE) colour.hue += hash_to_offset(source_location_file_name(frame->url), 14);
    colour.hue += hash_to_offset(frame->name, 6);
    colour.lightness += hash_to_offset(frame->name, 5);
    return colour;
}

static Colour choose_colour_of_change(const Baseline *baseline, const int64_t totals[static SIDE_COUNT]) {
    enum { PALEST = 90 };
    double variance = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        double scale = baseline_scale(baseline, (int64_t[]){1, 1}, side);
        variance += (double)totals[side] * baseline->sample_weight * scale * scale;
    }
    double after = baseline_scale(baseline, totals, SIDE_NEWER), before = baseline_scale(baseline, totals, SIDE_OLDER);
    double change = fabs(after - before), larger = fmax(after, before);
    if (change <= telling_deviations * sqrt(variance) || change < telling_share * larger) return other_colour;
    Colour colour = after > before ? gain_colour : loss_colour;
    colour.lightness = PALEST - (int)((PALEST - colour.lightness) * sqrt(change / larger));
    return colour;
}

static void write_fill(Sink *sink, Colour colour) {
    sink_format(sink, " rx=\"2\" fill=\"hsl(%d,%d%%,%d%%)\"/>", colour.hue, colour.saturation, colour.lightness);
}

static bool is_drawn(const View *view, uint32_t node) {
    return view->nodes[node].total > 0 &&
           (double)view->nodes[node].total >= smallest_share * (double)view->nodes[0].total;
}

static unsigned measure_height(const View *view) {
    uint32_t deepest = 0;
    for (ViewWalk walk = {0}; view_walk_next(view, &walk, is_drawn(view, walk.node));) {
        if (is_drawn(view, walk.node) && walk.depth > deepest) deepest = walk.depth;
    }
    return HEADER + (deepest + 1) * ROW + FOOTER;
}

static void write_change(const Painter *painter, Sink *sink, const int64_t weights[static SIDE_COUNT]) {
    double before = baseline_scale(painter->baseline, weights, SIDE_OLDER);
    double after = baseline_scale(painter->baseline, weights, SIDE_NEWER);
    sink_format(sink, "%s before, %s after", view_format_weight(painter->view, llround(before)).text,
                view_format_weight(painter->view, llround(after)).text);
    if (before > 0) sink_format(sink, " (%s%s)", after > before ? "+" : "", text_percent(after - before, before).text);
}

static void write_weight(const Painter *painter, const int64_t weights[static SIDE_COUNT]) {
    if (painter->baseline != NULL) {
        write_change(painter, painter->sink, weights);
        return;
    }
    sink_format(painter->sink, "%s (%s)", view_format_weight(painter->view, weights[SIDE_NEWER]).text,
                text_percent((double)weights[SIDE_NEWER], (double)painter->view->nodes[0].total).text);
}

static void write_tooltip(Painter *painter, uint32_t node) {
    Sink *sink = painter->sink;
    const Outline *outline = &painter->graph->outline;
    const char *element = painter->graph == painter->shown ? "title" : "desc";
    sink_format(sink, "<%s>", element);
    source_location_write_frame(&painter->text, &painter->folder, view_frame(&outline->tree, node), 0);
    sink_flush(&painter->text);
    sink_byte(sink, '\n');
    write_weight(painter, outline->figures[node].total);
    if (painter->graph == &painter->top_down) {
        sink_text(sink, ", self ");
        write_weight(painter, outline->figures[node].self);
        outline_write_remarks(sink, outline, node);
    }
    sink_format(sink, "</%s>", element);
}

// Writes as much of the name as fits, and then the file's name and the line if all of that does.
static void write_label(Painter *painter, const TychoFrame *frame, double width) {
    double room = (width - 2 * PADDING) / character_width;
    if (room < 4) return;
    size_t used = text_write_limited(&painter->text, frame->name, (size_t)room);
    sink_flush(&painter->text);
    TychoFrame brief = *frame;
    const char *slash = strrchr(frame->url, '/');
    if (slash != NULL) brief.url = slash + 1;
    size_t place_length = source_location_measure(&painter->folder, &brief, 0);
    if (place_length == 0 || used + 1 + place_length > (size_t)room) return;
    sink_text(painter->sink, "<tspan> ");
    source_location_write(&painter->text, &painter->folder, &brief, 0);
    sink_flush(&painter->text);
    sink_text(painter->sink, "</tspan>");
}

static void write_box(Painter *painter, ViewWalk at) {
    Sink *sink = painter->sink;
    const View *tree = &painter->graph->outline.tree;
    const OutlineFigures *figures = &painter->graph->outline.figures[at.node];
    const ViewFunction *function = &tree->functions[tree->nodes[at.node].function];
    int64_t start = painter->starts[at.depth];
    int64_t size = tree->nodes[at.node].total;
    painter->starts[at.depth] += size;
    painter->starts[at.depth + 1] = start;

    double scale = GRAPH_WIDTH / (double)tree->nodes[0].total;
    double x = MARGIN + (double)start * scale;
    double width = (double)size * scale;
    unsigned y = HEADER + at.depth * ROW;
    // A search reports at least the function's total, some of which its boxes may have lost to folding.
    double percent = painter->baseline == NULL ? 100 * (double)function->total / (double)tree->nodes[0].total : 0;
    sink_format(sink, "<g data-box=\"%lld %lld %u %zu %s\">", (long long)start, (long long)size, (unsigned)at.depth,
                text_count_characters(function->frame->name), text_decimal(percent, 1).text);
    write_tooltip(painter, at.node);
    sink_format(sink, "<rect x=\"%s\" y=\"%u\" width=\"%s\" height=\"%d\"", text_decimal(x, 1).text, y,
                text_decimal(width > 3 ? width - 1 : width, 1).text, ROW - 1);
    if (figures->recursion_depth > 1 && width > 2 * PADDING) sink_text(sink, " class=\"recursive\"");
    write_fill(sink, painter->baseline != NULL ? choose_colour_of_change(painter->baseline, figures->total)
                                               : choose_colour(function->frame));
    sink_format(sink, "<text x=\"%s\" y=\"%u\">", text_decimal(x + PADDING, 1).text, y + ROW - 6);
    write_label(painter, function->frame, width);
    sink_text(sink, "</text></g>\n");
}

static void write_graph(Painter *painter, const Graph *graph) {
    const View *tree = &graph->outline.tree;
    painter->graph = graph;
    painter->starts[0] = 0;
    sink_format(painter->sink, "<g id=%s data-name=\"%s\" data-hint=\"%s\" data-height=\"%u\">\n",
                graph == painter->shown ? "\"boxes\"" : "\"other\" class=\"hidden\"", graph->name, graph->hint,
                graph->height);
    ViewWalk walk = {0};
    do {
        if (is_drawn(tree, walk.node)) write_box(painter, walk);
    } while (view_walk_next(tree, &walk, is_drawn(tree, walk.node)));
    sink_text(painter->sink, "</g>\n");
}

// Returns where the next entry goes.
static int write_legend_entry(Sink *sink, int x, Colour colour, const char *meaning, const char *attributes) {
    enum { LETTER = 7, GAP = 36 };
    sink_format(sink, "<rect x=\"%d\" y=\"46\" width=\"12\" height=\"12\"%s", x, attributes);
    write_fill(sink, colour);
    sink_format(sink, "<text x=\"%d\" y=\"57\">%s</text>", x + 18, meaning);
    return x + GAP + LETTER * (int)strlen(meaning);
}

static bool has_recursion(const Outline *outline) {
    for (uint32_t node = 0; node < outline->tree.node_count; node++) {
        if (outline->figures[node].recursion_depth > 1) return true;
    }
    return false;
}

static void write_legend(const Painter *painter) {
    Sink *sink = painter->sink;
    int x = MARGIN;
    if (painter->baseline != NULL) {
        x = write_legend_entry(sink, x, gain_colour, "grew", "");
        x = write_legend_entry(sink, x, loss_colour, "shrank", "");
        x = write_legend_entry(sink, x, other_colour, "the same, or within the noise of sampling", "");
    } else {
        bool is_native = view_has_machine_frames(painter->view);
        x = write_legend_entry(sink, x, lua_colour, "Lua", "");
        x = write_legend_entry(sink, x, native_colour, is_native ? "C, as Lua calls it" : "C", "");
        if (is_native) x = write_legend_entry(sink, x, machine_colour, "native code", "");
        if (painter->view->kind == VIEW_CPU) {
            x = write_legend_entry(sink, x, collector_colour, "collector", "");
            x = write_legend_entry(sink, x, other_colour, is_native ? "idle" : "idle, or the host", "");
        }
    }
    if (has_recursion(&painter->top_down.outline))
        write_legend_entry(sink, x, (Colour){0, 0, 100}, "recursive: its inner calls are folded into it",
                           " class=\"recursive\"");
}

// The size of letters at which a line of the heading fits, if any does.
static size_t fit_letters(size_t length, size_t largest) {
    enum { SMALLEST = 9, ROOM = 1800 };
    size_t size = ROOM / (length + 1);
    return size > largest ? largest : size < SMALLEST ? SMALLEST : size;
}

// A long heading has its remarks, which follow a semicolon, on a line of their own.
static void write_heading_text(Sink *sink, const char *text) {
    enum { MAIN_SIZE = 18, REMARK_SIZE = 12 };
    size_t length = strlen(text);
    const char *remarks = fit_letters(length, MAIN_SIZE) < MAIN_SIZE ? strstr(text, "; ") : NULL;
    size_t main_length = remarks != NULL ? (size_t)(remarks - text) + 2 : length;
    sink_format(sink, "<text class=\"heading\" style=\"font-size:%zupx\" x=\"%d\" y=\"%d\">",
                fit_letters(main_length, MAIN_SIZE), MARGIN, remarks != NULL ? 21 : 32);
    pass_as_xml(sink, text, main_length);
    if (remarks != NULL) {
        sink_format(sink, "<tspan style=\"font-size:%zupx;font-weight:400\" x=\"%d\" y=\"38\">",
                    fit_letters(length - main_length, REMARK_SIZE), MARGIN);
        pass_as_xml(sink, text + main_length, length - main_length);
        sink_text(sink, "</tspan>");
    }
    sink_text(sink, "</text>");
}

static void write_heading(Painter *painter) {
    SinkMemory heading = {0};
    sink_to_memory(&painter->text, &heading);
    if (painter->baseline != NULL) {
        ViewKind kind = painter->view->kind;
        sink_format(&painter->text, "%s compared: ", kind == VIEW_CPU ? "CPU time" : view_kinds[kind].title);
        write_change(painter, &painter->text, painter->top_down.outline.figures[0].total);
    } else {
        view_write_summary(&painter->text, painter->view);
    }
    if (sink_flush(&painter->text) == 0) {
        write_heading_text(painter->sink, heading.bytes);
    } else {
        sink_fail(painter->sink, ENOMEM);
    }
    free(heading.bytes);
    sink_to_callback(&painter->text, pass_as_xml, painter->sink);
}

static void write_header(Painter *painter, bool is_empty) {
    Sink *sink = painter->sink;
    sink_text(sink, "<g class=\"ui\">");
    write_heading(painter);
    write_legend(painter);
    static const char button[] = "class=\"button hidden\" text-anchor=\"end\"";
    sink_format(sink, "<text id=\"reset\" %s x=\"%d\" y=\"32\">Zoom out</text>", button, WIDTH - MARGIN);
    sink_format(sink, "<text id=\"search\" %s x=\"%d\" y=\"57\">Search</text>", button, WIDTH - MARGIN - 88);
    sink_format(sink, "<text id=\"turn\" %s x=\"%d\" y=\"57\"></text>", button, WIDTH - MARGIN);
    const char *width =
        painter->baseline != NULL ? "Its width is its share of both sides together." : "Its width is its share.";
    sink_format(sink, "<text id=\"detail\" x=\"%d\" y=\"82\">%s %s</text></g>\n", MARGIN,
                is_empty ? "Nothing was recorded." : painter->shown->hint, is_empty ? "" : width);
}

static void write_picture(Painter *painter) {
    Sink *sink = painter->sink;
    painter->top_down.height = measure_height(&painter->top_down.outline.tree);
    painter->bottom_up.height = measure_height(&painter->bottom_up.outline.tree);
    sink_format(sink,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" "
                "xml:space=\"preserve\">\n"
                "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcfa\"/>\n",
                WIDTH, painter->shown->height, WIDTH, painter->shown->height, style);
    bool is_empty = !is_drawn(&painter->top_down.outline.tree, 0);
    write_header(painter, is_empty);
    if (!is_empty) {
        write_graph(painter, painter->shown);
        write_graph(painter, painter->shown == &painter->top_down ? &painter->bottom_up : &painter->top_down);
        sink_format(sink, "<script><![CDATA[\n%s]]></script>\n", script);
    }
    sink_text(sink, "</svg>\n");
}

void flame_graph_write_with(Sink *sink, const View *view, FlameGraphOptions options) {
    Painter *painter = calloc(1, sizeof *painter);
    if (painter == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    painter->sink = sink;
    painter->view = view;
    painter->baseline = options.baseline;
    working_folder_read(&painter->folder);
    painter->top_down = (Graph){.name = "Top down", .hint = "Each box is a function, under its caller."};
    painter->bottom_up = (Graph){
        .name = "Bottom up", .hint = "The first row has each function's own cost, and under each box are its callers."};
    painter->shown = options.is_bottom_up ? &painter->bottom_up : &painter->top_down;
    Outline *folded = &painter->top_down.outline, *turned = &painter->bottom_up.outline;
    if (outline_fold(folded, view, options.baseline) && outline_turn_over(turned, folded, smallest_caller_share))
        painter->starts = calloc((size_t)folded->tree.max_depth + 2, sizeof *painter->starts);
    if (painter->starts != NULL) {
        write_picture(painter);
    } else {
        sink_fail(sink, ENOMEM);
    }
    outline_release(folded);
    outline_release(turned);
    free(painter->starts);
    free(painter);
}

void flame_graph_write(Sink *sink, const View *view) {
    flame_graph_write_with(sink, view, (FlameGraphOptions){0});
}
