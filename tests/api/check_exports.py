"""Checks that each product exports the names in exports.txt, those that tycho.h declares, and no others.

usage: check_exports.py HAS_PROFILER SUITE PRODUCT...

SUITE is the API test program, which must use every name in exports.txt.
"""
import re
import subprocess
import sys
from pathlib import Path

EXPECTED = set(Path(__file__).with_name("exports.txt").read_text().split())
HEADER = Path(__file__).parents[2] / "profiler/include/tycho.h"
VERSION_NODE = "LUA_5.4"
# The suite finds this one with dlsym, so that it also links against Lua 5.4.4.
LOOKED_UP_AT_RUN_TIME = {"lua_closethread"}


def dynamic_symbols(path: str, *options: str) -> list[str]:
    listing = subprocess.run(["nm", "-D", *options, path], check=True, capture_output=True, text=True).stdout
    return [line.split()[-1] for line in listing.splitlines()]


def product_complaints(path: str, names: set[str]) -> list[str]:
    symbols = set(dynamic_symbols(path, "--defined-only")) - {VERSION_NODE}
    wanted = {f"{name}@@{VERSION_NODE}" for name in names}
    # An executable also lists the libc variables it has copied, such as stdout@GLIBC_2.2.5.
    extra = [name for name in symbols - wanted if "@GLIBC" not in name]
    return [f"{path} lacks {name}" for name in wanted - symbols] + [f"{path} exports {name}" for name in extra]


def main(has_profiler: str, suite: str, *products: str) -> int:
    used = {symbol.partition("@")[0] for symbol in dynamic_symbols(suite)}
    complaints = [f"no test uses {name}" for name in EXPECTED - used - LOOKED_UP_AT_RUN_TIME]
    declared = re.findall(r"^TYCHO_API [^(]*?(\w+)\(", HEADER.read_text("utf-8"), re.MULTILINE)
    for product in products:
        complaints += product_complaints(product, EXPECTED | set(declared if has_profiler == "1" else []))
    print("\n".join(sorted(complaints)))
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
