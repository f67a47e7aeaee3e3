#!/bin/bash
# The two commands as a user meets them: plans, the cache, embedding as C, and mistakes.
# shellcheck disable=SC2317 # the tests are called by name
set -u
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
PATH=$BUILD_DIR:$PATH
export XDG_CACHE_HOME=$work/cache

# npy FILE TYPE ORDER SHAPE BYTES
npy() {
    printf '\223NUMPY\1\0\166\0%-117s\n%b' "{'descr': '$2', 'fortran_order': $3, 'shape': ($4), }" "$5" >"$1"
}

# holds FILE TEXT: the last two i16 in the file.
holds() {
    [ "$(tail -c 4 "$1" | od -An -td2 | xargs)" = "$2" ]
}

# fails STATUS TEXT COMMAND...
fails() {
    local status=0
    "${@:3}" >printed 2>message || status=$?
    cat message
    [ $status = "$1" ] && grep -qF -- "$2" message && [ ! -s printed ]
}

cat >product.seg <<'END'
fn product(x: i16[2, 3], w: i16[3]) -> (y) {
  let sums = scan(; i < 3) with add { w[i] };
  let y = reduce(i < 2; j < 3) with add { x[i, j] * sums[j] };
}
END
npy x.npy '<i2' False '2, 3' '\1\0\2\0\3\0\4\0\5\0\6\0'
npy w.npy '<i2' False '3,' '\1\0\11\0\132\0'
clconvc compile product.seg -o product.plan

test_both_commands_run_a_plan_alike() {
    clconvc run product.plan --input x.npy w.npy --output-dir a/b
    clconv-run product.plan --input w=w.npy --input x.npy --output-dir c
    holds c/output_0.npy '321 654'
    cmp a/b/output_0.npy c/output_0.npy
}

test_column_major_and_big_endian_inputs_give_the_same_result() {
    npy odd.npy '>i2' True '2L, 3L' '\0\1\0\4\0\2\0\5\0\3\0\6'
    clconv-run product.plan --input odd.npy w.npy --output-dir d
    holds d/output_0.npy '321 654'
}

test_programs_are_cached_unless_that_is_turned_off() {
    for command in 'clconvc bench' clconv-run; do
        rm -rf cache/clconv
        $command product.plan --no-cache
        [ ! -e cache/clconv ]
        $command product.plan
        [ "$(find cache/clconv -type f | wc -l)" = 1 ]
    done
}

test_timings_say_what_they_leave_out() {
    clconv-run product.plan | grep 'all timed'
    clconvc bench product.plan --prepare w | grep 'prepare w are left out'
    clconv-run product.plan --prepare x,w --kernels --json >report
    python3 -c 'import json
report = json.load(open("report"))
assert report["latency_ms"] > 0 and report["launches"] >= 1 and report["skipped_launches"] >= 1
assert report["kernels"][0]["skipped"] and not report["kernels"][-1]["skipped"] and report["kernels"][-1]["ms"] > 0'
}

test_bad_inputs_are_named_and_nothing_is_written() {
    npy floats.npy '<f4' False '2, 3' ''
    npy short.npy '<i2' False '2, 3' '\1\0'
    head -c 40 x.npy >cut.npy
    head -c 200 product.plan >cut.plan
    local run=(clconv-run product.plan --output-dir none --input)
    fails 2 "type '<f4', but input 'x' is i16" "${run[@]}" floats.npy
    fails 2 "shape (3,), but input 'x' has shape (2, 3)" "${run[@]}" w.npy
    fails 2 'short.npy is truncated' "${run[@]}" short.npy
    fails 2 'within its header' "${run[@]}" cut.npy
    fails 2 'not a .npy file' "${run[@]}" product.seg
    fails 2 'cannot read absent.npy' "${run[@]}" absent.npy
    fails 2 "input 'w' has no value" "${run[@]}" x.npy
    fails 2 "no input 'z'" "${run[@]}" z=x.npy
    fails 2 'given twice' "${run[@]}" x=x.npy x=x.npy
    fails 2 'no input is left' "${run[@]}" x.npy w.npy w.npy
    fails 2 'the plan is truncated' clconv-run cut.plan
    fails 2 'not a plan' clconv-run product.seg
    fails 2 "unknown option '--fast'" clconv-run product.plan --fast
    fails 2 "no value after '--target'" clconvc bench product.seg --target
    fails 2 'mali-g610' clconvc compile product.seg --target mali -o none
    fails 4 "matches 'no such thing'" clconv-run product.plan --device 'no such thing'
    [ ! -e none ]
}

test_a_named_target_needs_no_driver() {
    export CLCONV_OPENCL_LIBRARY=libnothing.so
    clconvc compile product.seg --target mali-t860 -o first.plan
    clconvc compile product.seg --target mali-t860 -o second.plan
    cmp first.plan second.plan
    fails 4 'no OpenCL driver' clconv-run first.plan
}

build_embedded() {
    cc -std=c11 -Wall -Wextra -Wpedantic -Werror -I. -I"$SOURCE_DIR/runtime" "$@" \
        -L"$BUILD_DIR/.libs" -Wl,-rpath,"$BUILD_DIR/.libs" -lclconvrt
}

test_the_embedding_example_finds_the_edges_of_its_box() {
    clconvc compile "$SOURCE_DIR/examples/embed/edges.seg" --target mali-g610 --emit c -o edges
    build_embedded "$SOURCE_DIR/examples/embed/main.c" edges.c -o edges
    ./edges >drawn
    [ "$(sed -n 1p drawn | tr -d .)" = '' ]
    sed -n 4p drawn | grep -xE '\.\.#{44}\.\.'
    sed -n 6p drawn | grep -xE '\.\.##\.{40}##\.\.'
}

test_any_name_stays_text_in_emitted_c() {
    clconvc compile product.plan --emit c -o '2 int%s-@.c'
    build_embedded -c '2 int%s-@.c'
    fails 2 'cannot include' clconvc compile product.plan --emit c -o 'a"b'
    fails 2 'needs -o OUT' clconvc compile product.plan --emit c
}

test_the_runtime_is_small_and_needs_only_libc() {
    strip -o runtime.so "$BUILD_DIR/.libs/libclconvrt.so"
    [ "$(wc -c <runtime.so)" -le $((48 * 1024)) ]
    [ "$(readelf -d runtime.so | grep NEEDED | grep -vc 'libc\.so')" = 0 ]
    [ "$(nm -D --defined-only runtime.so | grep -vc ' clconvrt_')" = 0 ]
}

passed=0
failed=0
for name in $(compgen -A function test_); do
    (
        set -ex
        $name
    ) >log 2>&1
    # shellcheck disable=SC2181 # within an `if`, the subshell would ignore `set -e`
    if [ $? = 0 ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "$name failed:"
        tail -n 12 log
    fi
done
echo "$passed passed, $failed failed"
[ $failed = 0 ]
