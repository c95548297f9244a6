#!/usr/bin/env python3
"""usage: check_layers.py [ROOT]. Checks that the source folders form the stack of layers that ALLOWED describes.

It also finds what belongs in base/ and stands elsewhere. The compiler refuses the C library's extensions outside
a system's own files; this finds what it lets through: a header, a path or a constant that only one system has.
"""
import graphlib
import re
import sys
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Iterator, Mapping, Optional

Table = Mapping[str, str]

# Each source folder, and the other folders that it may include. All may also include EVERYWHERE, but for base/.
ALLOWED: Table = {
    "base": "",

    "vm/include": "",
    "vm/events": "",
    "vm/object": "vm/events vm/heap",
    "vm/heap": "vm/events vm/object",
    "vm/text": "vm/object",
    "vm/bytecode": "vm/object vm/text",
    "vm/execute": "vm/object vm/heap vm/text vm/bytecode",
    "vm/interpreter": "vm/object vm/heap vm/text vm/bytecode vm/execute",
    "vm/jit/machine": "vm/object",
    "vm/jit": "vm/object vm/heap vm/bytecode vm/execute vm/interpreter vm/jit/machine vm/jit/instructions",
    "vm/jit/instructions": "vm/object vm/bytecode vm/execute vm/interpreter vm/jit",
    "vm/chunk": "vm/object vm/heap vm/bytecode vm/execute",
    "vm/compiler": "vm/object vm/heap vm/text vm/bytecode vm/execute vm/chunk",
    "vm/luac": "vm/object vm/heap vm/bytecode vm/execute vm/chunk vm/compiler",
    "vm/api": """vm/events vm/object vm/heap vm/text vm/bytecode vm/execute vm/interpreter vm/jit vm/chunk vm/compiler
        vm/luac""",
    "vm/stdlib": "vm/events vm/object vm/heap vm/text vm/execute",
    "vm/names": "vm/object vm/bytecode vm/stdlib",
    "vm/observe": "vm/events vm/object vm/heap vm/bytecode vm/execute vm/api vm/stdlib vm/names",
    "vm/debugger": "vm/object vm/heap vm/bytecode vm/execute vm/observe",
    "vm/observe/counters": "vm/object vm/heap vm/bytecode vm/observe",
    "vm/observe/jit": "vm/object vm/jit vm/observe",
    "vm/survey": "vm/object vm/heap vm/observe",

    "profiler/include": "",
    "profiler/output": "profiler/include",
    "profiler/unwind": "profiler/include",
    "profiler/symbols": "profiler/include profiler/unwind",
    "profiler/malloc": "profiler/include vm/observe profiler/unwind",
    "profiler/stacks": "profiler/include vm/observe profiler/unwind profiler/symbols profiler/malloc",
    "profiler/wake": "vm/observe",
    "profiler/state": "profiler/include vm/observe vm/observe/jit profiler/stacks",
    "profiler/perf": "profiler/include vm/observe vm/observe/jit profiler/output profiler/state",
    "profiler/cpu": "profiler/include vm/observe vm/observe/jit profiler/unwind profiler/stacks profiler/state",
    "profiler/heap": """profiler/include vm/observe profiler/output profiler/unwind profiler/malloc profiler/stacks
                        profiler/state profiler/cpu""",
    "profiler/heap/timeline": "vm/observe profiler/output profiler/stacks profiler/state profiler/heap",
    "profiler/coverage": "vm/observe vm/observe/counters profiler/output profiler/stacks profiler/state",
    "profiler/wait": "profiler/include vm/observe profiler/output profiler/stacks profiler/state",
    "profiler/trace": "profiler/include vm/observe profiler/output profiler/stacks profiler/state",
    "profiler/shots": "profiler/include profiler/output profiler/unwind profiler/stacks profiler/state",
    "profiler/formats": """profiler/include profiler/output profiler/stacks profiler/state profiler/cpu profiler/heap
                           profiler/wait""",
    "profiler/lua": "profiler/include profiler/output profiler/state profiler/cpu profiler/trace profiler/shots",

    "inspector/net": "profiler/output",
    "inspector/net/libuv": "inspector/net",
    "inspector/target": "profiler/include vm/observe profiler/output profiler/cpu inspector/net",
    "inspector/pprof": """profiler/output profiler/stacks profiler/wake profiler/cpu profiler/heap profiler/wait
                          profiler/formats inspector/net inspector/target""",
    "inspector/devtools": "vm/observe profiler/output profiler/heap inspector/net inspector/target",
    "inspector/devtools/cjson": "inspector/net inspector/devtools",
    "inspector/devtools/debugger": "vm/observe profiler/stacks profiler/state inspector/target inspector/devtools",
    "inspector/devtools/domains": """profiler/output profiler/stacks profiler/heap profiler/heap/timeline
                                     profiler/coverage profiler/formats inspector/devtools
                                     inspector/devtools/debugger""",
    "inspector": """profiler/include profiler/state inspector/net inspector/target inspector/pprof inspector/devtools
                    inspector/devtools/debugger inspector/devtools/domains""",

    "session": """profiler/include vm/events vm/observe profiler/output profiler/stacks profiler/state profiler/cpu
                  profiler/heap profiler/wait profiler/coverage profiler/wake profiler/formats profiler/perf
                  inspector""",
    "session/coverage": "profiler/coverage session",
    "session/heap": "profiler/include vm/observe profiler/formats profiler/heap profiler/wake session",
    "session/wait": "profiler/include profiler/wait profiler/wake session",
    "cli/command": "vm/observe session",
    "cli/report/input": "profiler/output",
    "cli/report/readers": "profiler/include profiler/output profiler/formats cli/report/input",
    "cli/report/snapshot": "profiler/output cli/report/input",
    "cli/report": """profiler/include profiler/output profiler/formats cli/report/input cli/report/readers
                     cli/report/snapshot""",
    "cli/entry": "vm/events profiler/output session cli/command",
}
EVERYWHERE = {"base", "vm/include"}
# The folders in each group may include each other.
SHARED_LAYERS = [("vm/object", "vm/heap"), ("vm/jit", "vm/jit/instructions")]
MAX_FILES_PER_FOLDER = 40

# Above the VM, only headers from these are visible, and only those that include no other header of the VM.
VM_INTERFACE = {"vm/include", "vm/events", "vm/observe", "vm/observe/counters", "vm/observe/jit"}
PUBLIC_FOLDERS = ["vm/include", "profiler/include"]  # their headers are included by their bare names
NOT_PRODUCT = {"bench", "cmake", "docs", "examples", "tests", "tools"}  # top folders that are not checked

# The build chooses these by their folder, which is part of the layer that it lies in, or by the end of their name.
SYSTEMS = "posix|linux|macos|windows|absent"
SYSTEM_FILE = re.compile(rf"/({SYSTEMS})/|_({SYSTEMS})\.[ch]$")
LIBRARY_USERS = {"uv.h": "inspector/net/libuv", "cjson/cJSON.h": "inspector/devtools/cjson",
                 "zlib.h": "cli/report/input"}
PORTABLE_HEADERS = {f"{name}.h" for name in """
    assert ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg stdatomic stdbool stddef
    stdint stdio stdlib stdnoreturn string time wchar wctype
    arpa/inet dirent dlfcn fcntl langinfo netdb netinet/in netinet/tcp poll pthread regex sched semaphore strings
    sys/mman sys/resource sys/select sys/socket sys/stat sys/time sys/types sys/uio sys/un sys/wait termios unistd
    cpuid sanitizer/asan_interface
""".split()}
LINUX_ONLY = re.compile(r'"/(proc|sys)\b|\b(_(GNU|DEFAULT|BSD)_SOURCE|__linux__|__GLIBC__|SOCK_(CLOEXEC|NONBLOCK)'
                        r'|CLOCK_\w+_(RAW|COARSE)|CLOCK_BOOTTIME|RUSAGE_THREAD)\b')
BASE_ONLY = re.compile(r"\b(pthread_\w+|pthread\.h|semaphore\.h|clock_gettime|timespec_get|st_[acm]tim(e|espec)?)\b")
INCLUDE = re.compile(r'[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)[">]')
COMMENT = re.compile(r"(^|\s)//.*")
SOURCE_SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".inc"}


def folder_of(file: str) -> str:
    return re.sub(rf"/({SYSTEMS})$", "", str(PurePosixPath(file).parent))


def find_sources(root: Path) -> list[str]:
    tops = [top for top in root.iterdir() if top.name not in NOT_PRODUCT and not top.name.startswith((".", "build"))
            and not (top / "CMakeCache.txt").exists()]
    files = (file for top in tops for file in top.rglob("*") if file.suffix in SOURCE_SUFFIXES)
    return sorted(file.relative_to(root).as_posix() for file in files)


def read_lines(root: Path, file: str) -> list[str]:
    return [COMMENT.sub("", line) for line in (root / file).read_text("utf-8").split("\n")]


def resolve(root: Path, name: str) -> Optional[str]:
    """Returns an included header's path from the root, or None if it is not ours or not written from there."""
    candidates = [name, *(f"{folder}/{name}" for folder in PUBLIC_FOLDERS)]
    return next((path for path in candidates if ".." not in path and (root / path).is_file()), None)


def is_vm_interface(root: Path, header: str, seen: frozenset[str] = frozenset()) -> bool:
    if folder_of(header) not in VM_INTERFACE:
        return False
    paths = (resolve(root, include[2]) for line in read_lines(root, header) if (include := INCLUDE.match(line)))
    return all(is_vm_interface(root, path, seen | {header})
               for path in paths if path and path.startswith("vm/") and path not in seen)


def check_table(table: Table, sources: list[str]) -> Iterator[str]:
    folders = set(map(folder_of, sources))
    for folder in sorted(folders - set(table)):
        yield f"{folder}/ has no row in the table"
    for folder, count in Counter(str(PurePosixPath(file).parent) for file in sources).items():
        if count > MAX_FILES_PER_FOLDER:
            yield f"{folder}/ has {count} files, which is more than {MAX_FILES_PER_FOLDER}"
    for folder in sorted({*table, *" ".join(table.values()).split()} - folders):
        yield f"the table names {folder}/, which has no sources"

    def layer_of(folder: str) -> str:
        return next((group[0] for group in SHARED_LAYERS if folder in group), folder)

    layers: dict[str, set[str]] = {}
    for folder in table:
        below = {layer_of(other) for other in allowed_folders(table, folder)} - {layer_of(folder)}
        layers.setdefault(layer_of(folder), set()).update(below)
    try:
        graphlib.TopologicalSorter(layers).prepare()
    except graphlib.CycleError as error:
        yield "the table has a cycle: " + " -> ".join(reversed(error.args[1]))


def allowed_folders(table: Table, folder: str) -> set[str]:
    return {folder, *table.get(folder, "").split(), *(EVERYWHERE if folder != "base" else ())}


def check_include(root: Path, table: Table, file: str, delimiter: str, name: str) -> Iterator[str]:
    folder, path = folder_of(file), resolve(root, name)
    if path is not None:
        if folder_of(path) not in allowed_folders(table, folder):
            yield f"{folder}/ may not include {name}"
        elif path.startswith("vm/") and not file.startswith("vm/") and not is_vm_interface(root, path):
            yield f"{name} is internal to the VM"
    elif delimiter == '"':
        yield f"{name} is not written from the repository's root"
    elif name in LIBRARY_USERS:
        if folder != LIBRARY_USERS[name]:
            yield f"{folder}/ may not include <{name}>"
    elif name.endswith(".h") and name not in PORTABLE_HEADERS and not SYSTEM_FILE.search(file):
        yield f"<{name}> is not in C11 or POSIX, and belongs in a system's own file"


def check_line(root: Path, table: Table, file: str, code: str) -> Iterator[str]:
    if include := INCLUDE.match(code):
        yield from check_include(root, table, file, include[1], include[2])
    if not SYSTEM_FILE.search(file) and (match := LINUX_ONLY.search(code)):
        yield f"{match[0]} is not in C11 or POSIX, and belongs in a system's own file"
    if folder_of(file) != "base" and not SYSTEM_FILE.search(file) and (match := BASE_ONLY.search(code)):
        yield f"{match[0]} belongs in base/"


def find_problems(root: Path, table: Table) -> Iterator[str]:
    sources = find_sources(root)
    yield from check_table(table, sources)
    for file in sources:
        for number, code in enumerate(read_lines(root, file), 1):
            for problem in check_line(root, table, file, code):
                yield f"{file}:{number}: {problem}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    problems = list(find_problems(root, ALLOWED))
    print(*problems, f"{len(ALLOWED)} folders checked, {len(problems)} problems", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
