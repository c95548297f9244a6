# shellcheck shell=bash
# Sourced by examples/run, tests/run, bench/run and .ci/run: installs missing Debian packages, and builds.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
JOBS=$(getconf _NPROCESSORS_ONLN)

# Lua 5.4 itself and the unmodified libraries and tools that must behave on Tycho as they do on it.
# shellcheck disable=SC2034
PEER_PACKAGES=(lua5.4 liblua5.4-0 lua-dkjson lua-penlight lua-check lua-busted lua-ldoc lua-messagepack lcov)

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif [[ -t 0 ]]; then
        sudo "$@"
    else
        sudo --non-interactive "$@"
    fi
}

# Installs those of the named packages that are missing. If it cannot, it says which they are and carries on: the
# machine may have them from elsewhere, and whatever needs them will say so.
install_packages() {
    if ! have apt-get || ! have dpkg-query; then
        echo "This is not Debian or Ubuntu. Make sure you have the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID == 0)) || have sudo; then
        echo "Installing missing packages: ${missing[*]}"
        # One unreachable source fails the update, though the others may serve.
        as_root apt-get update -qq || true
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" \
            >/dev/null && return
    fi
    echo "Could not install packages, so trying without them. As root, run: apt-get install ${missing[*]}" >&2
}

# Installs what a full build needs, and any further packages named. Only the compiler and CMake are essential.
install_build_tools() {
    local packages=(libc6-dev libuv1-dev libcjson-dev zlib1g-dev libedit2)
    have "${CC:-cc}" || packages+=(gcc)
    have cmake || packages+=(cmake)
    have ninja || have make || packages+=(ninja-build)
    install_packages "${packages[@]}" "$@"
    if ! have cmake; then
        echo "Tycho needs a C compiler, CMake 3.21 or later, and make or ninja." >&2
        exit 1
    fi
}

# configure FOLDER [CMAKE_OPTIONS...]
configure() {
    local folder=$1 generator=()
    shift
    if [[ ! -f $folder/CMakeCache.txt ]] && have ninja; then generator=(-G Ninja); fi
    cmake -S "$ROOT" -B "$folder" "${generator[@]}" "$@" | sed -n 's/^-- Tycho: /Note: /p'
}

# build FOLDER [CMAKE_BUILD_OPTIONS...] shows the build's output only if it fails.
build() {
    local folder=$1
    shift
    echo "Building ${folder#"$PWD"/}/ ..."
    cmake --build "$folder" --parallel "$JOBS" "$@" >"$folder/build.log" 2>&1 || {
        cat "$folder/build.log" >&2
        return 1
    }
}

# run_tests FOLDER [CTEST_OPTIONS...] shows the tests that fail, and ends with a count.
run_tests() {
    local folder=$1 report=$1/tests.xml status=0
    shift
    echo "Running the tests ..."
    rm -f "$report"
    ctest --test-dir "$folder" --parallel "$JOBS" --timeout 600 --output-on-failure --no-tests=error \
        --output-junit "$report" "$@" | sed -E '/^ +Start +[0-9]+:|[. ] (Passed|\*\*\*Skipped) +[0-9.]+ sec$/d' ||
        status=$?
    [[ -f $report ]] || return "$status"
    local total passed skipped
    total=$(grep -c '<testcase ' "$report" || true)
    passed=$(grep -c '<testcase .*status="run"' "$report" || true)
    skipped=$(grep -c '<skipped message="SKIP_' "$report" || true)
    printf '%d passed, %d failed' "$passed" $((total - passed - skipped))
    if ((skipped > 0)); then echo ", $skipped skipped"; else echo; fi
    return "$status"
}
