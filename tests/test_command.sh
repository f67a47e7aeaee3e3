#!/bin/bash
# The command as its users meet it: messages, exit statuses, files as they are really saved, and no partial output.
set -u
clconvc=$BUILD_DIR/clconvc
model=/usr/share/libonnx-testdata/data/pytorch-converted/test_Conv2d
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 1
export XDG_CACHE_HOME=$work/cache
passed=0
failed=0

# check WHAT COMMAND...
check() {
    if "${@:2}"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAIL: %s\n%s\n' "$1" "$(cat stderr)"
    fi
}

# Every output goes under out/, where a failed command must leave the one earlier file as it was, and no other.
is_refused() {
    local status=$1 message=$2
    shift 2
    rm -rf out && mkdir out && echo earlier >out/kept
    "$clconvc" "$@" >stdout 2>stderr
    [ $? = "$status" ] && [[ $(cat stderr) == *"$message"* ]] && [ ! -s stdout ] &&
        [ "$(find out -type f)" = out/kept ] && [ "$(cat out/kept)" = earlier ]
}

# refuses STATUS MESSAGE ARGUMENTS...
refuses() {
    check "clconvc ${*:3} should exit $1 with: $2" is_refused "$@"
}

has_result() {
    rm -rf out
    "$clconvc" run "${@:2}" --output-dir out >stdout 2>stderr && [ ! -s stderr ] &&
        [ "$(od -An -v -td4 -j128 out/output_0.npy | xargs)" = "$1" ]
}

# gives NUMBERS ARGUMENTS..., for a run whose first output is i32
gives() {
    check "clconvc run ${*:2} should give $1" has_result "$@"
}

prints() {
    "$clconvc" "${@:2}" >stdout 2>stderr && grep -qF -- "$1" stdout
}

# npy FILE TYPE FORTRAN SHAPE ELEMENT_FORMAT ELEMENTS...; VERSION and QUOTE vary the header.
npy() {
    local q=${QUOTE:-\'} version=${VERSION:-1} length='\x76\x00' element
    [ "$version" = 1 ] || length='\x76\x00\x00\x00'
    {
        printf '%b%-117s\n' "\\x93NUMPY\\x0$version\\x00$length" \
            "{${q}descr$q: $q$2$q, ${q}fortran_order$q: $3, ${q}shape$q: $4, }"
        for element in "${@:6}"; do printf '%b' "${5/N/\\x$element}"; done
    } >"$1"
}

int32='N\x00\x00\x00'
npy x.npy '<i4' False '(2, 3)' "$int32" 01 02 03 04 05 06
npy w.npy '<i4' False '()' "$int32" 0a
cat >scale.seg <<'SEG'
size N = 3;
fn first(x: i32[2, N]) -> (x) { }
fn scale(x: i32[2, N], const w: i32) -> (y) {
  let y = map(i < 2, j < N) { x[i, j] * w };
}
SEG
scaled='10 20 30 40 50 60'
inputs=(--input x.npy --input w.npy)
reference=(--device reference)

# ---- What works ----
check 'help lists the commands' prints 'compile SOURCE' --help
check 'devices lists PoCL' prints Portable devices
check 'check agrees' prints agrees check scale.seg --device Portable
check 'the IR goes to standard output' prints 'fn scale(x: i32[2, 7]' compile scale.seg -D N=7 --emit ir -o -
check 'a plan compiles' "$clconvc" compile scale.seg --input w=w.npy --target generic-gpu -o scale.plan
gives "$scaled" scale.plan --input x.npy --device Portable
gives "$scaled" scale.seg --input w=w.npy --input x.npy "${reference[@]}"
gives '1 2 3 4 5 6' scale.seg --entry first --input x.npy "${reference[@]}"

# In f32 the 1 is lost however the terms are grouped, and the reference sums in f64.
cat >cancel.seg <<'SEG'
op plus(a: f32; b: f32) neutral 0 { a + b }
fn f(x: i32[2, 3]) -> (y) {
  let y = reduce(; j < 3) with plus { if j == 1 then 1 else f32(x[0, j] - 2) * 1e8 };
}
SEG
finds_difference() {
    "$clconvc" check cancel.seg --input x.npy --device Portable >stderr 2>&1
    [ $? = 1 ] && grep -q '^y: ' stderr
}
check 'check exits 1 on a difference, and names the output' finds_difference

cat >lossy.seg <<'SEG'
fn f(x: f32[4, 4]) -> (y) {
  let sound = reduce(i < 4; j < 4) with max { x[i, j] };
  let lossy = reduce(i < 4; j < 4) with add { if j == 0 then 1e9 else if j == 3 then -1e9 else sound[(i + j) % 4] };
  let y = reduce(i < 4; j < 4) with max { lossy[j] * x[i, j] };
}
SEG
names_layer() {
    "$clconvc" check lossy.seg --target mali-g52 --algorithm direct --device Portable >stderr 2>&1
    [ $? = 1 ] && grep -q '^the first layer that differs is lossy: ' stderr
}
check 'check names the first layer that differs' names_layer

# ---- Usage ----
refuses 2 'no command'
refuses 2 "unknown command 'build'" build scale.seg
refuses 2 'needs a source' compile -o out/plan
refuses 2 '--fast' compile scale.seg --fast -o out/plan
refuses 2 'cannot read missing.seg: No such file' compile missing.seg -o out/plan
refuses 2 "'z80'" compile scale.seg --target z80 -o out/plan
refuses 2 "no size named 'M'; its sizes: N" compile scale.seg -D M=1 -o out/plan
refuses 2 'expected a size of at least 1, found 0' compile scale.seg -D N=0 -o out/plan
refuses 3 'over the limit' compile scale.seg -D N=2000000000 -o out/plan
refuses 2 "no fn named 'main'; its functions: first, scale" compile scale.seg --entry main -o out/plan
refuses 2 "unknown pass 'link'" compile scale.seg --dump-after link -o out/plan
refuses 2 "'w'" compile scale.seg --target cpu-avx2 -o out/kept
refuses 2 'cannot write out/none/plan' compile scale.seg --emit ir -o out/none/plan

# ---- Sources ----
printf 'fn f(x: i32[4]) -> (y) {\r\n\tlet y = map(i < 4) { x[i] + };\r\n}\r\n' >syntax.seg
printf 'fn f(x: i32[4]) -> (y) {\n  let y = map(i < 4) { x[i + 1] };\n}\n' >unsafe.seg
head -c 100 scale.seg >cut.seg
: >empty.seg
iconv -t UTF-16 scale.seg >wide.seg
{ printf '\xEF\xBB\xBF# Größe\r\n'; sed 's/$/\r/' scale.seg; } >windows.seg
{ printf '# Gr\xF6\xDFe\n'; cat scale.seg; printf '# no line end'; } >latin.seg
cp scale.seg 'My Layer.SEG'
for output in out/plan out/kept; do
    refuses 2 $'syntax.seg:2:30: expected an expression, found \'}\'\n  \tlet y = map(i < 4) { x[i] + };\n  \t' \
        compile syntax.seg -o $output
done
refuses 2 "unsafe.seg:2:26: unsafe read of 'x': this index lies in 1..4, but the extent is 4" run unsafe.seg --output-dir out
refuses 2 'found the end of the file' compile cut.seg -o out/plan
refuses 2 'empty.seg is empty' compile empty.seg -o out/plan
refuses 2 'UTF-16' compile wide.seg -o out/plan
for source in windows.seg latin.seg 'My Layer.SEG'; do
    gives "$scaled" "$source" "${inputs[@]}" "${reference[@]}"
done

# ---- Inputs ----
npy big-endian.npy '>i4' False '(2, 3)' '\x00\x00\x00N' 01 02 03 04 05 06
npy fortran.npy '<i4' True '(2, 3)' "$int32" 01 04 02 05 03 06
npy int64.npy '<i8' False '(2, 3)' "$int32"'\x00\x00\x00\x00' 01 02 03 04 05 06
npy uint64.npy '<u8' False '(2, 3)' "$int32"'\x00\x00\x00\x00' 01 02 03 04 05 06
npy uint16.npy '>u2' True '(2, 3)' '\x00N' 01 04 02 05 03 06
npy bytes.npy '|u1' False '(2, 3)' N 01 02 03 04 05 06
npy whole-floats.npy '<f2' False '(2, 3)' '\x00N' 3c 40 42 44 45 46
npy python2.npy '<i4' False '(2L, 3L)' "$int32" 01 02 03 04 05 06
VERSION=2 npy version2.npy '<i4' False '(2, 3)' "$int32" 01 02 03 04 05 06
VERSION=3 QUOTE='"' npy version3.npy '<i4' False '(2,3,)' "$int32" 01 02 03 04 05 06
for name in big-endian fortran int64 uint64 uint16 bytes whole-floats python2 version2 version3; do
    gives "$scaled" scale.seg --input $name.npy --input w.npy "${reference[@]}"
done

# bad_input STATUS FILE MESSAGE
bad_input() {
    refuses "$1" "$3" run scale.seg --input "$2" --input w.npy --output-dir out
}
npy transposed.npy '<i4' False '(3, 2)' "$int32" 01 02 03 04 05 06
npy fraction.npy '<f2' False '(2, 3)' '\x00N' 3c 3e 42 44 45 46
npy huge.npy '<u8' False '(2, 3)' '\xff\xff\xff\xff\xff\xff\xffN' ff ff ff ff ff ff
npy complex.npy '<c8' False '(1,)' "$int32" 00 00
npy objects.npy '|O' False '(1,)' N 00
npy nothing.npy '<i4' False '(0, 3)' N
npy shapeless.npy '<i4' False '(2, three)' N
VERSION=9 npy future.npy '<i4' False '(2, 3)' N
head -c 140 x.npy >short.npy
head -c 40 x.npy >headless.npy
printf 'PK\x03\x04 and the rest of an archive' >archive.npz
echo '1,2,3,4,5,6' >text.csv
: >empty.npy
bad_input 2 transposed.npy "wrong shape: input 'x' is i32[2, 3], but transposed.npy is i32[3, 2]"
bad_input 2 fraction.npy 'would change element 1'
bad_input 2 huge.npy 'element 0 is too large'
bad_input 2 complex.npy "type '<c8'"
bad_input 2 objects.npy "type '|O'"
bad_input 2 nothing.npy 'but nothing.npy is i32[0, 3]'
bad_input 2 shapeless.npy 'its shape cannot be read'
bad_input 3 future.npy 'version 9'
bad_input 2 short.npy 'short.npy is truncated: i32[2, 3] needs 24 bytes, and it has 12'
bad_input 2 headless.npy 'truncated within its header'
bad_input 2 archive.npz 'zip archive'
bad_input 2 text.csv 'text.csv is not a .npy file'
bad_input 2 empty.npy 'it is empty'
bad_input 2 z=x.npy "no input named 'z'; the inputs: x, w"
refuses 2 "'x'" run scale.seg --input w=w.npy --output-dir out
refuses 2 'one input too many' run scale.seg "${inputs[@]}" --input x.npy --output-dir out
refuses 2 'wrong shape' run scale.plan --input transposed.npy --output-dir out

# ---- Damaged plans and models ----
size=$(wc -c <scale.plan)
for kept in 12 $((size / 2)) $((size - 1)); do
    head -c $kept scale.plan >cut.plan
    refuses 2 truncated run cut.plan --input x.npy --output-dir out
done
sed 's/kernel/kernal/' scale.plan >changed.plan
refuses 2 checksum run changed.plan --input x.npy --output-dir out
size=$(wc -c <$model/model.onnx)
for kept in 5 $((size / 2)) $((size - 1)); do
    head -c $kept $model/model.onnx >cut.onnx
    refuses 2 truncated compile cut.onnx -o out/plan
done
head -c 100 $model/test_data_set_0/input_0.pb >cut.pb
refuses 2 truncated run $model/model.onnx --input cut.pb --output-dir out
refuses 2 'wrong shape' run $model/model.onnx --input x.npy --output-dir out

# ---- No driver ----
mkdir no-vendors
for setting in "OCL_ICD_VENDORS=$work/no-vendors" "CLCONV_OPENCL_LIBRARY=$work/libMissing.so"; do
    export "${setting?}"
    refuses 4 'no OpenCL driver' devices
    refuses 4 'no OpenCL driver' run scale.plan --input x.npy --output-dir out
    refuses 4 'no OpenCL driver' compile scale.seg --input w=w.npy -o out/kept
    check 'a named target needs no driver' "$clconvc" compile scale.seg --input w=w.npy --target mali-g52 -o mali.plan
    gives "$scaled" scale.seg "${inputs[@]}" "${reference[@]}"
    unset "${setting%%=*}"
done
CLCONV_OPENCL_LIBRARY=libm.so.6 refuses 4 'libm.so.6 lacks cl' devices
mkdir vendors
OCL_ICD_VENDORS=$PWD/vendors refuses 4 "no driver is registered in $PWD/vendors" devices
echo libgone.so >vendors/gone.icd
OCL_ICD_VENDORS=$PWD/vendors refuses 4 'gone.icd: libgone.so: cannot open' devices
POCL_CACHE_DIR=$PWD/x.npy/cache refuses 4 "cannot use its cache folder $PWD/x.npy/cache" devices
refuses 4 "no OpenCL device matches 'Voodoo'" run scale.plan --input x.npy --output-dir out --device Voodoo

echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
