#!/bin/bash
# What `make install` leaves behind, used from where it lies. `make staged` puts it in place.
# shellcheck disable=SC2317 # the tests are called by name
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

in_build() {
    MAKEFLAGS='' make --silent -C "$BUILD_DIR" "$@"
}

# Where a folder of the makefile, such as libdir, lies in the staged copy.
staged() {
    echo "$work/root$(in_build --eval "show: ; @echo \$($1)" show)"
}

cp -a "$BUILD_DIR/staged" root || exit
lib=$(staged libdir)
include=$(staged includedir)
manuals=$(staged man1dir)
PATH=$(staged bindir):${PATH#*:}
export LD_LIBRARY_PATH=$lib PKG_CONFIG_LIBDIR=$lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$work/root

test_the_commands_work_and_the_example_builds_with_pkg_config_alone() {
    cp "$(staged docdir)"/examples/embed/* .
    clconvc check edges.seg --target mali-g610 | grep agrees
    clconvc compile edges.seg --target mali-g610 --emit c -o edges
    # shellcheck disable=SC2046 # one word for each flag
    compile_c main.c edges.c $(pkg-config --cflags --libs clconvrt) -o edges
    ./edges >drawn
    shows_the_box drawn
}

test_the_example_builds_with_cmake() {
    cp -r "$(staged docdir)/examples/embed" project
    clconvc compile project/edges.seg --target mali-g610 --emit c -o project/edges
    echo 'int main(void) { clconv_destroy(clconv_create()); }' | cat <(echo '#include <clconv.h>') - >project/empty.c
    echo 'add_executable(empty empty.c)
        target_link_libraries(empty clconv::compiler)' >>project/CMakeLists.txt
    MAKEFLAGS='' cmake -S project -B project/build -DCMAKE_PREFIX_PATH="$(staged prefix)"
    MAKEFLAGS='' cmake --build project/build
    project/build/empty
    project/build/edges >drawn
    shows_the_box drawn
    sed -i 's/clconv 0.2/clconv 99/' project/CMakeLists.txt
    if cmake -S project -B project/build; then false; fi
}

test_the_versions_agree() {
    [ "$(clconvc --version)" = "clconvc $(pkg-config --modversion clconv)" ]
    [ "$(clconv-run --version)" = "clconv-run $(pkg-config --modversion clconvrt)" ]
}

test_the_libraries_are_versioned_and_export_just_what_their_headers_declare() {
    for name in clconv clconvrt; do
        readelf -d "$lib/lib$name.so" | grep -E "SONAME.*lib$name\.so\.[0-9]"
        nm -D --defined-only --format=just-symbols "$lib/lib$name.so" | sort >exported
        tr '\n' ' ' <"$include/$name.h" | grep -oE "CLCONV_API [a-z0-9_ *]*\(" |
            grep -oE "${name}_[a-z0-9_]*\(" | tr -d '(' | sort | diff - exported
    done
}

test_the_runtime_and_its_command_need_only_libc() {
    readelf -d "$lib/libclconvrt.so" "$(command -v clconv-run)" | grep NEEDED >needed
    [ "$(grep -cvE 'libc\.so|ld-linux|libclconvrt' needed)" = 0 ]
}

test_the_man_pages_are_well_formed_and_name_every_option() {
    for command in clconvc clconv-run; do
        [ -z "$(groff -man -ww -z "$manuals/$command.1" 2>&1)" ]
        for option in $($command --help | grep -oE -- '--[a-z][a-z-]*'); do
            grep -qF -- "${option//-/\\-}" "$manuals/$command.1"
        done
    done
}

# completions COMMAND WORD...: what bash offers for the last word.
completions() {
    # shellcheck disable=SC2016 # the inner shell expands these
    bash -c '. /usr/share/bash-completion/bash_completion; . "$0/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_POINT=${#COMP_LINE}
        "$(complete -p "$1" | cut -d " " -f 3)" "$1" "${@: -1}"
        echo "${COMPREPLY[*]}"' "$(staged completiondir)" "$@"
}

test_bash_completes_commands_options_and_their_values() {
    [ "$(completions clconvc c)" = 'compile check' ]
    [ "$(completions clconvc run model.onnx --algo)" = --algorithm ]
    [ "$(completions clconv-run model.plan --ker)" = --kernels ]
    echo 'fn f(x: i32[2]) -> (x) { }' >same.seg
    for option in --target --algorithm --atomics --precision --emit; do
        values=$(completions clconvc compile same.seg $option '')
        [ -n "$values" ]
        for value in $values; do
            clconvc compile same.seg --target cpu-sse $option "$value" -o same
        done
    done
}

test_uninstalling_leaves_no_file() {
    cp -a root copy
    in_build uninstall DESTDIR="$work/copy"
    [ -z "$(find copy ! -type d)" ]
}

run_tests
