AC_INIT([clconvc], [0.2.0])
AC_CONFIG_AUX_DIR([m4/aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AC_SYS_LARGEFILE

AC_C_BIGENDIAN([AC_MSG_ERROR([clconvc needs a little-endian host])], [:], [], [:])
AC_CHECK_HEADER([CL/cl.h], [], [AC_MSG_ERROR([the OpenCL headers are missing: install opencl-c-headers])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_mutex_lock], [pthread])

AC_ARG_ENABLE([compiler],
    [AS_HELP_STRING([--disable-compiler], [build only libclconvrt and clconv-run, which need only libc])])
AM_CONDITIONAL([COMPILER], [test "$enable_compiler" != no])
AC_ARG_VAR([ONNX_PROTO_DIR], [the folder that holds onnx.proto])
AC_ARG_VAR([LLVM_CONFIG], [the llvm-config of LLVM 14 or later])

AM_COND_IF([COMPILER], [
    AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])
    PKG_CHECK_MODULES([JANSSON], [jansson], [], [AC_MSG_ERROR([Jansson is missing: install libjansson-dev])])
    PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c], [],
        [AC_MSG_ERROR([protobuf-c is missing: install libprotobuf-c-dev])])
    PKG_CHECK_MODULES([PNG], [libpng], [], [AC_MSG_ERROR([libpng is missing: install libpng-dev])])
    PKG_CHECK_MODULES([JPEG], [libjpeg], [], [AC_MSG_ERROR([libjpeg is missing: install libjpeg-dev])])
    PKG_CHECK_MODULES([EXIF], [libexif], [], [AC_MSG_ERROR([libexif is missing: install libexif-dev])])
    AC_PATH_PROG([PROTOC_C], [protoc-c])
    AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing: install protobuf-c-compiler])])

    : "${ONNX_PROTO_DIR:=/usr/include/onnx}"
    AS_IF([test -f "$ONNX_PROTO_DIR/onnx.proto"], [],
        [AC_MSG_ERROR([onnx.proto is missing: install libonnx-dev, or set ONNX_PROTO_DIR])])

    AC_PATH_PROGS([LLVM_CONFIG], [llvm-config m4_for([version], 22, 14, -1, [llvm-config-version ])])
    AS_IF([test -z "$LLVM_CONFIG" || test ! -f "$($LLVM_CONFIG --includedir)/llvm-c/Transforms/PassBuilder.h"],
        [AC_MSG_ERROR([LLVM's headers are missing: install llvm-dev, or set LLVM_CONFIG])])
    AS_VERSION_COMPARE([$($LLVM_CONFIG --version)], [14],
        [AC_MSG_ERROR([LLVM is older than 14: install a later llvm-dev, or set LLVM_CONFIG])])
    AC_SUBST([LLVM_CFLAGS], ["-isystem $($LLVM_CONFIG --includedir)"])
    # A driver may bring its own LLVM and C++ library, so ours are linked in, and hidden.
    llvm_libs=$($LLVM_CONFIG --link-static --libs --system-libs orcjit native passes bitwriter x86 aarch64 arm) ||
        AC_MSG_ERROR([LLVM's static libraries are missing: install llvm-dev, or set LLVM_CONFIG])
    # As one word, which libtool passes on as it is.
    llvm_libs=$(echo --as-needed $llvm_libs -l:libstdc++.a -lm | tr ' ' ,)
    AC_SUBST([LLVM_LIBS], ["-L$($LLVM_CONFIG --libdir) -Wl,$llvm_libs"])

    PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([Check is missing: install check to run the tests])])
])

AC_ARG_VAR([WERROR], [-Werror to treat compiler warnings as errors])

AC_CONFIG_FILES([Makefile clconvrt.pc:packaging/clconvrt.pc.in clconv.pc:packaging/clconv.pc.in])
AC_OUTPUT
