#!/bin/bash
# The tuner, tuning files, the profile and the report. A rigged driver decides who wins, so no test depends on speed.
# shellcheck disable=SC2317 # the tests are called by name
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

cc -shared -fPIC -o rigged.so "$SOURCE_DIR/tests/tuning/rigged_driver.c" -Wl,--no-as-needed -l:libOpenCL.so.1 -ldl

# A max-plus product has few decisions, and each changes its code.
cat >product.seg <<'END'
size M = 8, N = 16, K = 4;
fn product(x: f32[M, K], const w: f32[K, N]) -> (y) {
  let y = reduce(i < M, j < N; k < K) with max { x[i, k] + w[k, j] };
}
END

# A fault in `hidden` does not reach the output.
cat >masked.seg <<'END'
fn masked(x: f32[8, 4], const w: f32[4, 16]) -> (y) {
  let hidden = reduce(i < 8, j < 16; k < 4) with max { x[i, k] + w[k, j] };
  let y = hist(; i < 8, j < 16) into [1] with add { [0] => i32(hidden[i, j] > 1000) + i32(hidden[7 - i, j] > 1000) };
}
END

# rig WORDS SOURCE OPTION...: for the rest of the test; see rigged_driver.c.
rig() {
    clconvc compile "${@:2}" --emit opencl -o "default$BASHPID.cl"
    export RIGGED=$1 RIGGED_DEFAULT=$work/default$BASHPID.cl CLCONV_OPENCL_LIBRARY=$work/rigged.so
}

# holds FILE EXPRESSION: in Python, with the file's JSON as `it`.
holds() {
    /usr/bin/python3 -c "import json, sys; it = json.load(open(sys.argv[1])); assert $2, it" "$1"
}

# edit FROM TO STATEMENT: runs it for each `record`; `won` says whether that overrules the default.
edit() {
    /usr/bin/python3 -c "
import json, sys
it = json.load(open(sys.argv[1]))
for record in it['records']:
    won = record['choice'] != record['default']
    $3
json.dump(it, open(sys.argv[2], 'w'), indent=1)" "$1" "$2"
}

# explains ORIGIN ARGUMENT...: leaves the warnings in `message`.
explains() {
    clconvc explain --json "${@:2}" >explained 2>message
    holds explained "{kernel['tuning'] for kernel in it['kernels']} == {'$1'}"
}

# gives_default ARGUMENT...
gives_default() {
    explains default product.seg "$@"
    clconvc compile product.seg --emit opencl "$@" 2>/dev/null | cmp - untuned.cl
}

# exits STATUS COMMAND...
exits() {
    local status=0
    "${@:2}" || status=$?
    [ $status = "$1" ]
}

# await TEXT FILE PID
await() {
    until grep -qs -- "$1" "$2"; do
        kill -0 "$3"
        sleep 0.05
    done
}

# One shard of many has few candidates, so its search ends by itself.
FEW=(--budget 3000 --shard 1/12)
WINS='[r for r in it["records"] if r["choice"] != r["default"]]'

clconvc compile product.seg --emit opencl -o untuned.cl

# The manual's way to shard a search. Most tests use the file that it makes.
(
    rig slow-default product.seg
    parallel --will-cite clconvc tune product.seg --budget 3000 --shard {}/12 --tuning part{}.json ::: 1 2
    clconvc merge part1.json part2.json -o won.json
) >sharding 2>&1

test_shards_merge_into_a_file_that_works() {
    cat sharding
    holds won.json "it['clconv_tuning'] == 1 and $WINS"
    exits 1 cmp part1.json part2.json
    explains tuned product.seg --tuning won.json
    [ ! -s message ]
    clconvc compile product.seg --emit opencl --tuning won.json -o tuned.cl
    exits 1 cmp tuned.cl untuned.cl
    clconvc check product.seg --tuning won.json
    explains default product.seg
}

test_merging_keeps_the_faster_record_in_any_order() {
    edit won.json fast.json 'record["speedup"] = 100'
    edit won.json slow.json 'record.update(speedup=1.5, choice="other")'
    edit won.json board.json 'record["driver"] = "another"'
    clconvc merge fast.json slow.json board.json -o one.json
    clconvc merge slow.json fast.json fast.json board.json -o two.json
    cmp one.json two.json
    holds one.json "all(r['choice'] != 'other' for r in it['records'])"
    [ "$(grep -c another one.json)" = "$(grep -c '"key"' won.json)" ]
    [ "$(grep -c '"speedup": 100' one.json)" = "$(grep -c '"key"' won.json)" ]
}

test_many_writers_lose_nothing() {
    for writer in $(seq 24); do
        sed "s/\"device\": \"/&board $writer /" won.json >"board$writer.json"
    done
    seq 24 | parallel --will-cite -j 24 clconvc merge board{}.json -o rack.json
    holds rack.json "len(it['records']) == 24 * $(grep -c '"key"' won.json)"
    [ "$(echo rack.json*)" = rack.json ]
}

slow_test_two_searches_share_a_file_and_keep_nothing_slower() {
    for rows in 4 6; do
        (
            rig slow-candidates product.seg -D M=$rows
            clconvc tune product.seg -D M=$rows "${FEW[@]}" --tuning shared.json --json >summary$rows
        ) &
    done
    wait
    holds shared.json "{r['shape'][0] for r in it['records']} == {4, 6} and not $WINS"
    holds summary4 "it['timed'] > 0 and it['speedup'] == 1 and it['complete']"
}

test_a_wrong_candidate_is_rejected_though_it_is_fast_and_the_output_hides_it() {
    rig "slow-default wrong" masked.seg
    clconvc tune masked.seg "${FEW[@]}" --tuning wrong.json --json >summary 2>progress
    grep 'rejected .*(hidden).*its result is wrong' progress
    holds summary "it['rejected'] > 0"
    holds wrong.json "not $WINS"
}

slow_test_a_crash_of_the_driver_costs_only_its_candidate() {
    rig crash product.seg
    sed 's/"device": "/&another /' won.json >crash.json
    cp crash.json before.json
    clconvc tune product.seg "${FEW[@]}" --tuning crash.json --json >summary 2>progress
    grep 'rejected .*crashed' progress
    holds summary "it['rejected'] > 1 and it['complete']"
    cmp crash.json before.json
}

slow_test_a_candidate_that_hangs_is_given_up_and_the_search_goes_on() {
    rig "slow-default hang" product.seg
    clconvc tune product.seg --budget 150 --shard 1/12 --tuning hung.json --json >summary 2>progress
    grep 'it took too long' progress
    holds summary "it['timed'] > 0"
    holds hung.json "$WINS"
}

slow_test_a_killed_search_keeps_its_finished_records() {
    rig slow-default product.seg
    clconvc tune product.seg --tuning killed.json --budget 3000 2>killed.log &
    await saved: killed.log $!
    kill -KILL $!
    exits 137 wait $!
    holds killed.json "$WINS"
    explains tuned product.seg --tuning killed.json
}

slow_test_an_interrupted_search_confirms_and_saves_what_it_has_found() {
    rig slow-default product.seg
    clconvc tune product.seg --tuning stopped.json --budget 3000 2>stopped.log &
    await 'the best so far,' stopped.log $!
    kill -TERM $!
    exits 143 wait $!
    holds stopped.json "$WINS"
}

slow_test_a_second_search_drops_a_record_that_is_now_slower() {
    rig slow-candidates product.seg
    cp won.json again.json
    clconvc tune product.seg --budget 3000 --shard 500/1000 --tuning again.json
    clconvc compile product.seg --emit opencl --tuning again.json | cmp - untuned.cl
}

slow_test_a_search_for_a_gpu_decides_the_size_of_groups() {
    local source=(product.seg -D M=64 --target mali-g52)
    rig slow-default "${source[@]}"
    clconvc tune "${source[@]}" "${FEW[@]}" --tuning gpu.json
    holds gpu.json "'group' in {r['kind'] for r in it['records']}"
    edit gpu.json eight.json 'record["choice"] = "8 items" if record["kind"] == "group" else record["choice"]'
    explains tuned "${source[@]}" --tuning eight.json
    holds explained "it['kernels'][0]['group_size'] == 8"
    clconvc check "${source[@]}" --tuning eight.json
}

test_the_budget_ends_a_search() {
    clconvc tune product.seg --budget 0.001 --tuning short.json --json >summary
    holds summary "not it['complete']"
    gives_default --tuning short.json
}

test_a_damaged_record_gives_a_warning_and_the_default() {
    for damage in 'del record["choice"]' 'record["shape"] = [-1]' 'record["speedup"] = "fast"'; do
        edit won.json damaged.json "if won: $damage"
        gives_default --tuning damaged.json
        grep 'warning: damaged.json: record [0-9]* is damaged' message
    done
    fails 2 'the others were left out' clconvc merge damaged.json -o sound.json
    holds sound.json "not $WINS"
}

test_a_record_that_is_no_longer_legal_gives_a_warning_and_the_default() {
    edit won.json illegal.json 'if won: record["choice"] = "99 by 99"'
    gives_default --tuning illegal.json
    grep "warning: y: the tuned .* '99 by 99' is no longer legal" message
}

test_a_file_that_cannot_be_read_gives_the_default_and_is_never_overwritten() {
    head -c 100 won.json >cut.json
    sed 's/"clconv_tuning": 1/"clconv_tuning": 2/' won.json >newer.json
    echo '[]' >other.json
    for case in 'cut.json is not JSON' 'newer.json has version 2' 'other.json is not a tuning file'; do
        gives_default --tuning "${case%% *}"
        grep "warning: $case" message
        cp "${case%% *}" kept
        fails 2 "$case" clconvc tune product.seg --tuning "${case%% *}"
        cmp "${case%% *}" kept
    done
}

test_a_file_saved_by_an_editor_reads_the_same() {
    edit won.json indented.json pass
    { printf '\357\273\277' && sed 's/$/\r/' indented.json; } >edited.json
    explains tuned product.seg --tuning edited.json
    [ ! -s message ]
}

test_records_do_not_depend_on_names() {
    sed 's/\<x\>/data/g; s/\<y\>/result/g; s/\<i\>/row/g; s/\<k\>/a/g; s/fn product/fn other/' product.seg >renamed.seg
    explains tuned renamed.seg --tuning won.json
}

test_another_shape_borrows_the_nearest_legal_record() {
    explains borrowed product.seg -D K=3 --tuning won.json
    clconvc check product.seg -D K=3 --tuning won.json
    edit won.json near.json 'record["key"] += "n"; record["shape"][2] = 3; record["choice"] = record["default"]'
    clconvc merge won.json near.json -o nearer.json
    explains default product.seg -D K=3 --tuning nearer.json
    edit near.json unfit.json 'record["choice"] = "99 by 99"'
    clconvc merge won.json unfit.json -o legal.json
    explains borrowed product.seg -D K=3 --tuning legal.json
    [ ! -s message ]
}

test_records_belong_to_a_target_and_a_driver() {
    edit won.json driver.json 'record["driver"] = "another"'
    explains borrowed product.seg --tuning driver.json
    explains default product.seg --tuning won.json --target mali-g52
    grep 'no tuning record is for the target mali-g52' message
}

test_a_calibration_corrects_the_price_of_a_launch() {
    cat >layers.seg <<'END'
fn f(x: f32[784, 64], const u: f32[96, 64], const w: f32[32, 96]) -> (y) {
  let t = reduce(p < 784, k < 96; c < 64) with add { x[p, c] * u[k, c] };
  let y = reduce(p < 784, k < 32; c < 96) with add { max(t[p, c], 0.0) * w[k, c] };
}
END
    clconvc tune --calibrate --target mali-g610 --tuning measured.json --json >rates
    holds rates 'len(it) == 4 and min(it.values()) > 0'
    holds measured.json '[r["kind"] for r in it["records"]] == ["machine"]'
    for case in '1000 2' '9000000 1'; do
        edit measured.json board.json "record['shape'] = [${case% *}, 180000, 180000, 24000]"
        clconvc explain layers.seg --target mali-g610 --tuning board.json --json >explained
        holds explained "len(it['kernels']) == ${case#* }"
    done
}

test_mistakes_are_named() {
    fails 2 'tune needs --tuning' clconvc tune product.seg
    fails 2 "found 'soon'" clconvc tune product.seg --tuning t.json --budget soon
    fails 2 "found '0'" clconvc tune product.seg --tuning t.json --budget 0
    fails 2 "found '5/4'" clconvc tune product.seg --tuning t.json --shard 5/4
    fails 2 'cannot write no/t.json' clconvc tune product.seg --tuning no/t.json
    fails 2 'cannot read missing.json' clconvc explain product.seg --tuning missing.json
    fails 2 'options of tune' clconvc explain product.seg --budget 3
    fails 2 'merge needs' clconvc merge won.json
    sed 's/const //' product.seg >open.seg
    clconvc compile open.seg -o product.plan
    fails 2 'already fixed' clconvc bench product.plan --tuning won.json
    fails 2 'needs its source' clconvc tune product.plan --tuning t.json
    fails 2 '--html needs the source' clconvc bench product.plan --html page.html
}

test_the_profile_gives_rates_and_a_page_in_which_names_stay_text() {
    local name='<i>"&.seg'
    sed 's/with max { x\[i, k\] + /with add { x[i, k] * /' product.seg >"$name"
    clconvc bench "$name" --html page.html --json >profile
    holds profile "abs(it['kernels'][0]['gflops'] * it['kernels'][0]['ms'] / (2e-6 * 8 * 16 * 4) - 1) < 0.05"
    holds profile "it['peak_gflops']['f32'] > 0 and it['peak_gbps'] > 0 and it['kernels'][0]['layer'] == 'y'"
    clconvc bench "$name" | grep 'direct *f32\[8, 16\] sum of 4  y$'
    [ "$(grep -c '<svg' page.html)" = 3 ]
    grep -F '<h1>Profile of &#60;i&#62;&#34;&#38;.seg</h1>' page.html
    if grep -E '<i>|<script|src=|https?:' page.html; then return 1; fi
}

slow_test_the_report_checks_and_times_its_layers() {
    clconvc report -o report.txt >printed
    cmp report.txt printed
    grep '^driver  *[^ ]' report.txt
    [ "$(grep -cE ' agrees( +[0-9.e+-]+){4} ' report.txt)" = 7 ]
    grep '^7 of 7 layers passed' report.txt
}

test_the_report_survives_a_driver_that_crashes() {
    rig crash product.seg
    exits 4 clconvc report -o crashed.txt
    [ "$(grep -c 'CRASHED (Aborted)' crashed.txt)" = 7 ]
}

run_tests
