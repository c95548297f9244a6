#!/usr/bin/env python3
"""Checks that includes point one way, cli -> inspector -> profiler -> vm, and that only platform files know of Linux.

Above the VM, only its public headers and vm/observe/ may be included. A header in vm/observe/ that includes other VM
internals is itself internal, or it would hand them on.

The compiler refuses the C library's extensions outside a layer's platform_*.c. This finds what it lets through: a
header, a path or a constant that only Linux has.
"""
import re
import sys
from pathlib import Path
from typing import Iterator, Optional

LAYERS = ["base", "vm", "profiler", "inspector", "session", "cli"]
PUBLIC_FOLDERS = ["vm/include", "profiler/include"]
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)[">]', re.MULTILINE)

# --print-bytecode is the one feature of the command that has no public interface.
EXCEPTIONS = set[tuple[str, str]]()

PORTABLE_HEADERS = {f"{name}.h" for name in """
    assert ctype errno fenv float inttypes limits locale math setjmp signal stdalign stdarg stdatomic stdbool stddef
    stdint stdio stdlib stdnoreturn string time wchar wctype
    arpa/inet dirent dlfcn fcntl langinfo netdb netinet/in netinet/tcp poll pthread sched semaphore strings sys/mman
    sys/resource sys/select sys/socket sys/stat sys/time sys/types sys/uio sys/un sys/wait termios unistd
    cpuid sanitizer/asan_interface
    cjson/cJSON
""".split()}
LINUX_ONLY = re.compile(r'"/(proc|sys)\b|\b(_(GNU|DEFAULT|BSD)_SOURCE|__linux__|__GLIBC__|SOCK_(CLOEXEC|NONBLOCK)'
                        r'|CLOCK_\w+_(RAW|COARSE)|CLOCK_BOOTTIME|RUSAGE_THREAD)\b')


def read_includes(root: Path, file: str) -> Iterator[tuple[int, str, Optional[str]]]:
    """Yields each include's line, its text, and its path from the root (None if it is not written from there)."""
    text = (root / file).read_text("utf-8")
    for match in INCLUDE.finditer(text):
        name = match[2]
        candidates = [name, *(f"{folder}/{name}" for folder in PUBLIC_FOLDERS)]
        path = next((path for path in candidates if ".." not in path and (root / path).is_file()), None)
        if path or match[1] == '"':
            yield text.count("\n", 0, match.start()) + 1, name, path


def is_vm_interface(root: Path, header: str, seen: frozenset[str] = frozenset()) -> bool:
    if not header.startswith(("vm/include/", "vm/events/", "vm/observe/")):
        return False
    return all(path in seen or (path and is_vm_interface(root, path, seen | {header}))
               for _, _, path in read_includes(root, header))


def find_problem(root: Path, layer: str, path: Optional[str]) -> Optional[str]:
    if path is None:
        return "is not written from the repository's root"
    target = path.split("/")[0]
    if target not in LAYERS or LAYERS.index(target) > LAYERS.index(layer):
        return f"is above {layer}/"
    if target == "vm" and layer != "vm" and not is_vm_interface(root, path) and (layer, path) not in EXCEPTIONS:
        return "is internal to the VM"
    return None


def find_unportable(text: str) -> Iterator[tuple[int, str]]:
    for line, code in enumerate(text.split("\n"), 1):
        include = INCLUDE.match(code)
        if include and include[1] == "<" and include[2].endswith(".h") and include[2] not in PORTABLE_HEADERS:
            yield line, f"<{include[2]}>"
        elif match := LINUX_ONLY.search(code):
            yield line, match[0]


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    checked = failed = 0
    for layer in LAYERS:
        for source in sorted((root / layer).rglob("*")):
            if source.suffix not in {".c", ".h", ".cpp", ".hpp", ".inc"}:
                continue
            file = source.relative_to(root).as_posix()
            for line, name, path in read_includes(root, file):
                checked += 1
                if problem := find_problem(root, layer, path):
                    failed += 1
                    print(f"{file}:{line}: {name} {problem}")
            if not source.name.startswith(("platform_", "os_")):
                for line, name in find_unportable(source.read_text("utf-8")):
                    failed += 1
                    print(f"{file}:{line}: {name} is not in C11 or POSIX, and belongs in {layer}'s platform_linux.c")
    print(f"{checked} includes checked, {failed} problems")
    return 1 if failed or not checked else 0


if __name__ == "__main__":
    sys.exit(main())
