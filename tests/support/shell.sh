# What the suites in bash share. Such a suite defines functions named test_*, and ends with run_tests.
# Those named slow_test_* run only if FULL_TESTS is set.
# It works in a scratch folder, with the built commands on its path.
# shellcheck shell=bash
set -u
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
PATH=$BUILD_DIR:$PATH
export XDG_CACHE_HOME=$work/cache
passed=0
failed=0

# npy FILE TYPE ORDER SHAPE BYTES
npy() {
    printf '\223NUMPY\1\0\166\0%-117s\n%b' "{'descr': '$2', 'fortran_order': $3, 'shape': ($4), }" "$5" >"$1"
}

# fails STATUS TEXT COMMAND...
fails() {
    local status=0
    "${@:3}" >printed 2>message || status=$?
    cat message
    [ $status = "$1" ] && grep -qF -- "$2" message && [ ! -s printed ]
}

# The compiler and the flags that built the libraries, so that a sanitizer's runtime is linked too.
compile_c() {
    ${CC:-cc} -std=c11 -Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers "$@"
}

# The same, linked against the libraries of the build tree.
compile_against_build() {
    compile_c "$@" -I"$SOURCE_DIR/runtime" -I"$SOURCE_DIR/lib" -L"$BUILD_DIR/.libs" \
        -Wl,-rpath,"$BUILD_DIR/.libs" -lclconv -lclconvrt
}

# Checks what examples/embed/main.c prints.
shows_the_box() {
    [ "$(sed -n 1p "$1" | tr -d .)" = '' ]
    sed -n 4p "$1" | grep -xE '\.\.#{44}\.\.'
    sed -n 6p "$1" | grep -xE '\.\.##\.{40}##\.\.'
}

# run_test COMMAND...: it fails at the first of its commands that does.
run_test() {
    (
        set -ex
        "$@"
    ) >"$work/log" 2>&1
    # shellcheck disable=SC2181 # within an `if`, the subshell would ignore `set -e`
    if [ $? = 0 ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "$* failed:"
        tail -n 30 "$work/log"
    fi
}

run_tests() {
    for name in $(compgen -A function test_) ${FULL_TESTS:+$(compgen -A function slow_test_)}; do
        run_test "$name"
    done
    echo "$passed passed, $failed failed"
    [ $failed = 0 ]
}
