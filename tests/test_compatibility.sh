#!/bin/bash
# What each release made, under tests/compatibility/, must still work.
# shellcheck disable=SC2317 # the tests are called by name
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# Built with its own headers, it stands for a binary that was made then.
the_program_runs_unchanged() {
    compile_against_build -I"$1" "$1"/{program,model}.c -o program
    (cd "$1" && "$work/program")
}

the_program_builds_with_the_new_headers() {
    compile_against_build "$1"/{program,model}.c -o program
    (cd "$1" && "$work/program")
}

the_tuning_file_is_used() {
    local tuned=("$1/layer.seg" --target mali-g610 --tuning "$1/tuning.json")
    clconvc explain "${tuned[@]}" --json 2>warnings | grep '"tuning": "tuned'
    [ ! -s warnings ]
    clconvc check "${tuned[@]}"
}

the_native_tuning_file_is_used() {
    clconvc explain "$1/layer.seg" --target cpu-sse --device native --tuning "$1/native-tuning.json" --json \
        2>warnings | grep '"tuning": "tuned'
    [ ! -s warnings ]
}

# A record that has been given an illegal choice draws a warning only if its key is still asked.
each_tuning_record_is_asked_for() {
    local line
    grep -n '"key"' "$1/tuning.json" | while IFS=: read -r line _; do
        sed "${line}s/\"choice\": \"[^\"]*/&?/" "$1/tuning.json" >spoilt.json
        clconvc explain "$1/layer.seg" --target mali-g610 --tuning spoilt.json 2>&1 | grep "?' is no longer legal"
    done
}

# Another release's model may have ranked it among its best.
a_choice_that_the_model_ranks_low_is_followed() {
    sed -E '/"kind": "tile"/s/"choice": "[^"]*/"choice": "1 1 1 unroll 0/' "$1/tuning.json" >low.json
    clconvc explain "$1/layer.seg" --target mali-g610 --tuning low.json 2>warnings | grep 'schedule *none'
    [ ! -s warnings ]
}

for release in "$SOURCE_DIR"/tests/compatibility/*/; do
    run_test the_program_runs_unchanged "$release"
    run_test the_program_builds_with_the_new_headers "$release"
    run_test the_tuning_file_is_used "$release"
    [ ! -e "$release/native-tuning.json" ] || run_test the_native_tuning_file_is_used "$release"
    run_test each_tuning_record_is_asked_for "$release"
    run_test a_choice_that_the_model_ranks_low_is_followed "$release"
done
run_tests
