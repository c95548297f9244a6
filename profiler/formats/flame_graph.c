// Draws a view as a flame graph: one SVG file that needs nothing else. Callers are above their callees, and the
// heaviest comes first. It is complete as a still picture; where scripts run, it also zooms and searches.
//
// Thread: any.
// Invariant: the user's text is only ever an element's content, never an attribute or part of the script.
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// In pixels. The script reads what it needs of these from the root's box.
enum { WIDTH = 1200, MARGIN = 16, GRAPH_WIDTH = WIDTH - 2 * MARGIN, HEADER = 94, FOOTER = 16, ROW = 20, PADDING = 5 };
static const double character_width = 7.25;

// Boxes narrower than this share are left out. It is a fifth of a pixel, which can still be seen after zooming.
static const double smallest_share = 0.2 / GRAPH_WIDTH;

static const char style[] =
    "text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#24211d;white-space:pre}"
    ".ui text{font-family:system-ui,'Helvetica Neue',Arial,sans-serif;font-size:13px;fill:#635d55}"
    ".ui .heading{font-size:18px;font-weight:600;fill:#24211d}"
    ".ui .button{fill:#1a5fb4;cursor:pointer}"
    "#boxes g{cursor:pointer}#boxes g:hover rect{stroke:#24211d}#boxes text{pointer-events:none}"
    "#boxes tspan{fill-opacity:.6}.above{opacity:.5}.miss rect{fill:#ebe8e3}.hidden{display:none}";

static const char script[] =
    "const byId = id => document.getElementById(id);\n"
    "const boxes = [...byId('boxes').children].map(node => {\n"
    "  const [title, rect, text] = node.children, [start, size, depth, split] = node.dataset.box.split(' ').map(Number);\n"
    "  const label = [...title.textContent.split('\\n')[0]];\n"
    "  return {node, title, rect, text, start, size, depth, label, split};\n"
    "});\n"
    "const root = boxes[0], left = +root.rect.getAttribute('x'), full = +root.rect.getAttribute('width');\n"
    "const say = text => { byId('detail').textContent = text || resting; };\n"
    "const resting = 'Click a box to zoom. Escape zooms out, and / searches.';\n"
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
    "    if (name.length + brief.length > room) continue;\n"
    "    const place = document.createElementNS(box.text.namespaceURI, 'tspan');\n"
    "    place.textContent = brief;\n"
    "    box.text.append(place);\n"
    "  }\n"
    "  byId('reset').classList.toggle('hidden', focus === root);\n"
    "}\n"
    "function search(wanted) {\n"
    "  let found = 0, end = 0;\n"
    "  for (const box of boxes) {\n"
    "    const hit = box.label.join('').toLowerCase().includes(wanted.toLowerCase());\n"
    "    box.node.classList.toggle('miss', !hit);\n"
    "    if (hit && box.start >= end) { found += box.size; end = box.start + box.size; }\n"
    "  }\n"
    "  byId('search').textContent = wanted ? `${wanted}: ${(100 * found / root.size).toFixed(1)}%` : 'Search';\n"
    "}\n"
    "const ask = () => search(prompt('Highlight the functions whose name or file contains:') || '');\n"
    "for (const box of boxes) {\n"
    "  box.node.onclick = () => zoom(box);\n"
    "  box.node.onmouseenter = () => say(box.title.textContent.replace('\\n', ' \\u2014 '));\n"
    "  box.node.onmouseleave = () => say();\n"
    "}\n"
    "byId('reset').onclick = () => zoom(root);\n"
    "byId('search').onclick = ask;\n"
    "byId('search').classList.remove('hidden');\n"
    "addEventListener('keydown', event => {\n"
    "  if (event.key === 'Escape') { zoom(root); search(''); }\n"
    "  if (event.key === '/') { event.preventDefault(); ask(); }\n"
    "});\n"
    "document.documentElement.style.cssText = 'width:100%;height:auto;background:#fdfcfa';\n"
    "say();\n";

typedef struct Colour {
    int hue, saturation, lightness;
} Colour;

static const Colour lua_colour = {30, 92, 72};
static const Colour native_colour = {195, 55, 74};
static const Colour collector_colour = {275, 48, 80};
static const Colour other_colour = {35, 10, 84};

typedef struct Painter {
    Sink *sink;
    const View *view;
    WorkingFolder folder;
    Sink text;        // passes what it gets to the output as XML text
    int64_t starts[]; // by depth: the weight to the left of the next box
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
    if (frame->kind == TYCHO_FRAME_SPECIAL) {
        return strcmp(frame->name, "(garbage collector)") == 0 ? collector_colour : other_colour;
    }
    Colour colour = frame->kind == TYCHO_FRAME_LUA ? lua_colour : native_colour;
    if (frame->kind == TYCHO_FRAME_LUA) colour.hue += hash_to_offset(source_location_file_name(frame->url), 14);
    colour.hue += hash_to_offset(frame->name, 6);
    colour.lightness += hash_to_offset(frame->name, 5);
    return colour;
}

static void write_fill(Sink *sink, Colour colour) {
    sink_format(sink, " rx=\"2\" fill=\"hsl(%d,%d%%,%d%%)\"/>", colour.hue, colour.saturation, colour.lightness);
}

static bool is_drawn(const View *view, uint32_t node) {
    return view->nodes[node].total > 0 &&
           (double)view->nodes[node].total >= smallest_share * (double)view->nodes[0].total;
}

static uint32_t count_rows(const View *view) {
    uint32_t deepest = 0;
    for (ViewWalk walk = {0}; view_walk_next(view, &walk, is_drawn(view, walk.node));) {
        if (is_drawn(view, walk.node) && walk.depth > deepest) deepest = walk.depth;
    }
    return deepest + 1;
}

static void write_tooltip(Painter *painter, uint32_t index) {
    const View *view = painter->view;
    const ViewNode *node = &view->nodes[index];
    double whole = (double)view->nodes[0].total;
    sink_text(painter->sink, "<title>");
    source_location_write_frame(&painter->text, &painter->folder, view_frame(view, index), 0);
    sink_flush(&painter->text);
    sink_format(painter->sink, "\n%s (%s), self %s (%s)", view_format_weight(view, node->total).text,
                text_percent((double)node->total, whole).text, view_format_weight(view, node->self).text,
                text_percent((double)node->self, whole).text);
    if (node->calling_line > 0) sink_format(painter->sink, ", called from line %d", (int)node->calling_line);
    sink_text(painter->sink, "</title>");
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
    const TychoFrame *frame = view_frame(painter->view, at.node);
    int64_t start = painter->starts[at.depth];
    int64_t size = painter->view->nodes[at.node].total;
    painter->starts[at.depth] += size;
    painter->starts[at.depth + 1] = start;

    double scale = GRAPH_WIDTH / (double)painter->view->nodes[0].total;
    double x = MARGIN + (double)start * scale;
    double width = (double)size * scale;
    unsigned y = HEADER + at.depth * ROW;
    sink_format(sink, "<g data-box=\"%lld %lld %u %zu\">", (long long)start, (long long)size, (unsigned)at.depth,
                text_count_characters(frame->name));
    write_tooltip(painter, at.node);
    sink_format(sink, "<rect x=\"%s\" y=\"%u\" width=\"%s\" height=\"%d\"", text_decimal(x, 1).text, y,
                text_decimal(width > 3 ? width - 1 : width, 1).text, ROW - 1);
    write_fill(sink, choose_colour(frame));
    sink_format(sink, "<text x=\"%s\" y=\"%u\">", text_decimal(x + PADDING, 1).text, y + ROW - 6);
    write_label(painter, frame, width);
    sink_text(sink, "</text></g>\n");
}

static void write_legend_entry(Sink *sink, int x, Colour colour, const char *meaning) {
    sink_format(sink, "<rect x=\"%d\" y=\"46\" width=\"12\" height=\"12\"", x);
    write_fill(sink, colour);
    sink_format(sink, "<text x=\"%d\" y=\"57\">%s</text>", x + 18, meaning);
}

static void write_header(Painter *painter) {
    Sink *sink = painter->sink;
    sink_format(sink, "<g class=\"ui\"><text class=\"heading\" x=\"%d\" y=\"32\">", MARGIN);
    view_write_summary(&painter->text, painter->view);
    sink_flush(&painter->text);
    sink_text(sink, "</text>");
    write_legend_entry(sink, MARGIN, lua_colour, "Lua");
    write_legend_entry(sink, MARGIN + 64, native_colour, "C");
    if (painter->view->kind == VIEW_CPU) {
        write_legend_entry(sink, MARGIN + 112, collector_colour, "collector");
        write_legend_entry(sink, MARGIN + 208, other_colour, "idle, or the host");
    }
    static const char button[] = "class=\"button hidden\" text-anchor=\"end\"";
    sink_format(sink, "<text id=\"reset\" %s x=\"%d\" y=\"32\">Zoom out</text>", button, WIDTH - MARGIN);
    sink_format(sink, "<text id=\"search\" %s x=\"%d\" y=\"57\">Search</text>", button, WIDTH - MARGIN);
    sink_format(sink, "<text id=\"detail\" x=\"%d\" y=\"82\">%s</text></g>\n", MARGIN,
                is_drawn(painter->view, 0) ? "Each box is a function, under its caller. Its width is its share."
                                           : "Nothing was recorded.");
}

void flame_graph_write(Sink *sink, const View *view) {
    Painter *painter = calloc(1, sizeof *painter + (view->max_depth + 2) * sizeof painter->starts[0]);
    if (painter == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    painter->sink = sink;
    painter->view = view;
    working_folder_read(&painter->folder);
    sink_to_callback(&painter->text, pass_as_xml, sink);

    unsigned height = HEADER + count_rows(view) * ROW + FOOTER;
    sink_format(sink,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
                "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcfa\"/>\n",
                WIDTH, height, WIDTH, height, style);
    write_header(painter);
    if (is_drawn(view, 0)) {
        sink_text(sink, "<g id=\"boxes\">\n");
        ViewWalk walk = {0};
        do {
            if (is_drawn(view, walk.node)) write_box(painter, walk);
        } while (view_walk_next(view, &walk, is_drawn(view, walk.node)));
        sink_format(sink, "</g>\n<script><![CDATA[\n%s]]></script>\n", script);
    }
    sink_text(sink, "</svg>\n");
    free(painter);
}
