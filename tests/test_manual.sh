#!/bin/bash
# Runs the `sh` blocks of each page of the manual, in a folder that holds the files that they name.
# A `seg` or `c` block whose first line is a comment with only a file's name is saved as that file.
# A block that calls one of the project's scripts is not run, as they install packages or take minutes, and
# neither are the blocks of install.md, which scripts/check-release runs.
# shellcheck disable=SC2317 # the tests are called by name
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

mkdir files
/usr/bin/python3 -B "$SOURCE_DIR/tests/models/manual_files.py" files || exit
ln -s "$SOURCE_DIR/examples" files/examples
ln -s "$BUILD_DIR" files/build

clconvc() {
    if [ "$1" = tune ]; then set -- "$@" --budget 1; fi
    command clconvc "$@"
}

cc() {
    compile_against_build "$@"
}

pkg-config() {
    PKG_CONFIG_PATH=$BUILD_DIR command pkg-config "$@" | sed -E 's/-[IL][^ ]*//g'
}

# A `text` block that opens with `$ COMMAND` must hold just what the command prints.
check_transcripts() {
    awk '/^```/ { file = ""; is_first = $0 == "```text"; next }
        is_first && /^\$ / { file = "transcript-" ++count; print substr($0, 3) >(file ".sh"); next }
        { is_first = 0 } file { print >file }' "$1"
    for command in transcript-*.sh; do
        [ ! -e "$command" ] || bash "$command" | diff - "${command%.sh}"
    done
}

run_page() {
    cp -a files "page-${1##*/}"
    cd "page-${1##*/}"
    awk '/^```/ && kind { if (kind == "sh" && block !~ /(scripts|bench)\//) printf "%s", block; kind = ""; next }
        /^```/ { kind = $0 == "```" ? "text" : substr($0, 4); block = file = ""; next }
        kind && !block && /^(#|\/\*) [a-z0-9_-]+\.(seg|c)( \*\/)?$/ { file = $2 }
        kind { block = block $0 "\n"; if (file) print >file }' "$1" >commands.sh
    # shellcheck disable=SC1091 # it was made just now
    . ./commands.sh
    check_transcripts "$1"
}

# The files that a page links to, and the scripts that it names.
files_named_by() {
    grep -oE '\]\([^):#]+[#)]' "$1" | tr -d '](#)' | sed "s|^|$(dirname "$1")/|"
    grep -oE '\b(scripts|bench)/[a-z0-9_-]+(\.[a-z]+)?' "$1" || true
}

test_the_files_that_pages_name_exist() {
    cd "$SOURCE_DIR"
    for page in README.md docs/*.md; do
        files_named_by "$page"
    done | sort -u | xargs ls -d >/dev/null
}

for page in "$SOURCE_DIR/README.md" "$SOURCE_DIR"/docs/*.md; do
    if [ "${page##*/}" != install.md ] && grep -qE '^(```sh|\$ )' "$page"; then
        run_test run_page "$page"
    fi
done
run_tests
