#!/bin/bash
# The two commands as a user meets them: plans, the cache, embedding as C, and mistakes.
# shellcheck disable=SC2317 # the tests are called by name
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# holds FILE TEXT: the last two i16 in the file.
holds() {
    [ "$(tail -c 4 "$1" | od -An -td2 | xargs)" = "$2" ]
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
    fails 2 "unknown option '-t'" clconvc compile product.seg -target host
    fails 2 '-o is an option of compile' clconvc run product.seg -o none
    fails 2 '--json is an option of run' clconvc check product.seg --json
    fails 2 'name a device' clconvc check product.seg --device reference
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

test_the_embedding_example_finds_the_edges_of_its_box() {
    clconvc compile "$SOURCE_DIR/examples/embed/edges.seg" --target mali-g610 --emit c -o edges
    compile_against_build -I. "$SOURCE_DIR/examples/embed/main.c" edges.c -o edges
    ./edges >drawn
    shows_the_box drawn
}

test_the_camera_example_builds_and_names_a_missing_camera() {
    clconvc compile "$SOURCE_DIR/examples/embed/edges.seg" --target mali-g610 -o camera.plan
    compile_against_build "$SOURCE_DIR/examples/embed/camera.c" -l:libOpenCL.so.1 -o camera
    fails 1 'cannot open the camera' ./camera camera.plan no-such-camera
}

test_any_name_stays_text_in_emitted_c() {
    clconvc compile product.plan --emit c -o '2 int%s-@.c'
    compile_c -I"$SOURCE_DIR/runtime" -c '2 int%s-@.c'
    fails 2 'cannot include' clconvc compile product.plan --emit c -o 'a"b'
    fails 2 'needs -o OUT' clconvc compile product.plan --emit c
}

# write_too_much ACTION: tries to replace two files, where no file may pass 4 KiB. Only the header would fit.
# Passing the limit raises a signal, which kills the command, or fails the write if ACTION is to ignore it.
write_too_much() (
    set +x
    ulimit -c 0 -f 4
    # shellcheck disable=SC2064 # the action is meant to be expanded now
    trap "$1" XFSZ
    clconvc compile product.plan --emit c -o kept/model
)

test_a_full_disk_or_a_kill_leaves_the_earlier_files_whole() {
    mkdir kept
    echo earlier | tee kept/model.c kept/model.h
    fails 2 'cannot write kept/model.c: File too large' write_too_much ''
    [ "$(find kept -type f | wc -l)" = 2 ]
    local status=0
    write_too_much - 2>message || status=$?
    [ "$(kill -l $status)" = XFSZ ]
    [ "$(cat kept/model.c kept/model.h | xargs)" = 'earlier earlier' ]
    fails 2 'No space left on device' clconvc compile product.plan -o /dev/full
    clconvc compile product.plan --emit c -o kept/model
    grep -q model_run kept/model.c
}

test_a_replaced_file_keeps_its_permissions_and_links() {
    umask 027
    clconvc compile product.plan -o private.plan
    [ "$(stat -c %a private.plan)" = 640 ]
    echo earlier >private.plan
    chmod 600 private.plan
    ln -s private.plan link.plan
    clconvc compile product.plan -o link.plan
    [ "$(stat -c %a private.plan)" = 600 ]
    cmp private.plan product.plan
}

run_tests
