ACLOCAL_AMFLAGS = -I m4

# Headers are named from the top, as "ir/expr.h". The two public ones are also found as an installed user finds them.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/runtime -I$(srcdir)/lib -isystem generated \
	$(JANSSON_CFLAGS) $(PROTOBUF_C_CFLAGS) $(LLVM_CFLAGS) $(PNG_CFLAGS) $(JPEG_CFLAGS) $(EXIF_CFLAGS) \
	$(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers $(WERROR)

lib_LTLIBRARIES = libclconvrt.la
include_HEADERS = runtime/clconvrt.h
bin_PROGRAMS = clconv-run
dist_man1_MANS = man/clconv-run.1
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = clconvrt.pc
cmakedir = $(libdir)/cmake/clconv
cmake_DATA = clconv-config.cmake clconv-config-version.cmake
CLEANFILES = $(cmake_DATA)
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = packaging/completions/clconv-run
dist_doc_DATA = LICENSE README.md
TEST_EXTENSIONS = .sh
EXTRA_DIST = bench docs examples packaging pyproject.toml python scripts setup.py tests

# Only make knows the folders in full.
FILL_IN = sed -e 's|@PACKAGE_VERSION[@]|$(PACKAGE_VERSION)|' \
	-e "s|@HEADERS_FROM_LIBRARIES[@]|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|"

clconv-config.cmake: packaging/clconv-config.cmake.in Makefile
	$(AM_V_GEN)$(FILL_IN) $(srcdir)/packaging/$@.in >$@

clconv-config-version.cmake: packaging/clconv-config-version.cmake.in Makefile
	$(AM_V_GEN)$(FILL_IN) $(srcdir)/packaging/$@.in >$@

# The manual and the examples keep their folders, so that the links between them hold.
install-data-local:
	cd $(srcdir) && find docs examples -type f | while read -r file; do \
	    $(MKDIR_P) "$(DESTDIR)$(docdir)/$${file%/*}" && $(INSTALL_DATA) "$$file" "$(DESTDIR)$(docdir)/$$file" || exit; \
	done

uninstall-local:
	rm -rf "$(DESTDIR)$(docdir)/docs" "$(DESTDIR)$(docdir)/examples"

# A folder of EXTRA_DIST also takes in its namesake in the build folder.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .libs -o -name .dirstamp -o -name '*.o' \
	    -o -name '*.lo' -o -name '*.log' -o -name '*.trs' \) -prune -exec rm -rf {} +

# ---- The runtime ----

# docs/releasing.md says when a -version-info changes.
libclconvrt_la_LDFLAGS = -version-info 1:0:1 -no-undefined
# Nothing unwinds through the runtime, and the tables would be a tenth of it. Stubs for libc would add a page.
libclconvrt_la_CFLAGS = $(AM_CFLAGS) -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-plt
libclconvrt_la_SOURCES = \
	runtime/buffer.c \
	runtime/cache.c \
	runtime/cache.h \
	runtime/capacity.c \
	runtime/capacity.h \
	runtime/cpu.c \
	runtime/cpu.h \
	runtime/cpu_features.h \
	runtime/device.c \
	runtime/device.h \
	runtime/diagnosis.c \
	runtime/diagnosis.h \
	runtime/error.c \
	runtime/error.h \
	runtime/file.c \
	runtime/file.h \
	runtime/instance.c \
	runtime/instance.h \
	runtime/native.c \
	runtime/native.h \
	runtime/opencl.c \
	runtime/opencl.h \
	runtime/plan.c \
	runtime/plan.h \
	runtime/plan_format.h \
	runtime/program.c \
	runtime/program.h \
	runtime/run.c \
	runtime/sizes.c \
	runtime/tensor.c \
	runtime/threads.c \
	runtime/transfer.c

# ---- The command that needs only the runtime ----

clconv_run_LDADD = libclconvrt.la
clconv_run_SOURCES = \
	cli/common.h \
	cli/contents.c \
	cli/files.c \
	cli/json.c \
	cli/npy.c \
	cli/run/inputs.c \
	cli/run/inputs.h \
	cli/run/main.c \
	cli/session.c \
	cli/settings.c \
	cli/support.c \
	cli/timing.c

# Everything from here to the matching endif is left out by --disable-compiler.
if COMPILER

lib_LTLIBRARIES += libclconv.la
include_HEADERS += lib/clconv.h
noinst_LTLIBRARIES = libir.la libcompiler.la
bin_PROGRAMS += clconvc
dist_man1_MANS += man/clconvc.1
pkgconfig_DATA += clconv.pc
dist_completion_DATA += packaging/completions/clconvc

# ---- The compiler. The tests link libcompiler.la, to reach past the public names. ----

libir_la_LIBADD = -lm
libir_la_SOURCES = \
	ir/alignment.h \
	ir/build.c \
	ir/check.c \
	ir/check.h \
	ir/check_array.c \
	ir/check_expr.c \
	ir/check_segop.c \
	ir/check_value.c \
	ir/context.c \
	ir/context.h \
	ir/dependence.c \
	ir/dispatch.c \
	ir/expr.c \
	ir/expr.h \
	ir/interval.c \
	ir/kernel.c \
	ir/kernel.h \
	ir/kernel_print.c \
	ir/kernel_verify.c \
	ir/lex.c \
	ir/lex.h \
	ir/linear.c \
	ir/linear.h \
	ir/loop.c \
	ir/loop.h \
	ir/names.c \
	ir/names.h \
	ir/notes.c \
	ir/notes.h \
	ir/offsets.c \
	ir/opcode.c \
	ir/opcode.h \
	ir/parse.c \
	ir/print.c \
	ir/print_expr.c \
	ir/print_expr.h \
	ir/print_schedule.c \
	ir/program.c \
	ir/program.h \
	ir/rewrite.c \
	ir/rewrite.h \
	ir/scalar.c \
	ir/scalar.h \
	ir/simplify.c \
	ir/source.h \
	ir/syntax.h \
	ir/table.c \
	ir/table.h \
	ir/text.c \
	ir/text.h \
	ir/var.c \
	ir/var.h \
	ir/verify.c \
	ir/work.c \
	ir/work.h

libcompiler_la_LIBADD = libir.la $(JANSSON_LIBS) $(PROTOBUF_C_LIBS)
nodist_libcompiler_la_SOURCES = generated/onnx.pb-c.c
libcompiler_la_SOURCES = \
	passes/passes.h \
	passes/pipeline.c \
	passes/algorithms/algorithms.h \
	passes/algorithms/choose_algorithm.c \
	passes/algorithms/dot.c \
	passes/algorithms/patches.c \
	passes/algorithms/phases.c \
	passes/algorithms/winograd.c \
	passes/algorithms/winograd.h \
	passes/algorithms/winograd_plan.c \
	passes/analysis/access.c \
	passes/analysis/access.h \
	passes/analysis/atomics.c \
	passes/analysis/atomics.h \
	passes/analysis/halves.h \
	passes/analysis/layers.c \
	passes/analysis/layers.h \
	passes/analysis/levels.c \
	passes/analysis/levels.h \
	passes/analysis/product.c \
	passes/analysis/product.h \
	passes/analysis/readers.c \
	passes/analysis/readers.h \
	passes/analysis/rescale.c \
	passes/analysis/rescale.h \
	passes/analysis/stage.c \
	passes/analysis/stage.h \
	passes/analysis/warp.c \
	passes/analysis/warp.h \
	passes/gradient/adjoint.c \
	passes/gradient/chain.c \
	passes/gradient/differentiate.c \
	passes/gradient/flat.c \
	passes/gradient/gradient.h \
	passes/gradient/histograms.c \
	passes/gradient/inverse.c \
	passes/gradient/seeds.c \
	passes/graph/align_axes.c \
	passes/graph/choose_layouts.c \
	passes/graph/copy_operands.c \
	passes/graph/float_rescales.c \
	passes/graph/fold_scales.c \
	passes/graph/fuse.c \
	passes/graph/half_weights.c \
	passes/graph/half_weights.h \
	passes/graph/keep_f32.c \
	passes/graph/lower_precision.c \
	passes/graph/nest_in_folds.c \
	passes/graph/nest_layers.c \
	passes/graph/nest_price.c \
	passes/graph/nest_price.h \
	passes/graph/nest_stages.c \
	passes/graph/nest_stages.h \
	passes/graph/patch_layers.c \
	passes/graph/share_constants.c \
	passes/graph/shorten_loops.c \
	passes/graph/simplify.c \
	passes/graph/step_rescales.c \
	passes/graph/write_through.c \
	passes/kernel/allocate_local.c \
	passes/kernel/allocate_local.h \
	passes/kernel/chain_addresses.c \
	passes/kernel/choose_images.c \
	passes/kernel/count_lines.c \
	passes/kernel/half_sums.c \
	passes/kernel/join_loads.c \
	passes/kernel/join_stores.c \
	passes/kernel/narrow_results.c \
	passes/kernel/place_barriers.c \
	passes/kernel/plan_buffers.c \
	passes/kernel/prefetch.c \
	passes/kernel/redirect_padding.c \
	passes/kernel/select_atomics.c \
	passes/kernel/share_values.c \
	passes/kernel/split_borders.c \
	passes/kernel/split_launches.c \
	passes/kernel/vectorise.c \
	passes/kernel/virtualise.c \
	passes/kernel/walk_pointers.c \
	passes/kernel/watch_overflow.c \
	passes/kernel/wide_lanes.c \
	passes/kernel/wide_lanes.h \
	passes/kernel/write_kernels.c \
	passes/lower/carry.c \
	passes/lower/epilogue.c \
	passes/lower/lower.c \
	passes/lower/lower.h \
	passes/lower/sums.c \
	passes/lower/updates.c \
	passes/machine/figures.h \
	passes/machine/menu.c \
	passes/machine/menu.h \
	passes/machine/native_figures.h \
	passes/machine/price.c \
	passes/machine/price.h \
	passes/machine/target.c \
	passes/machine/target.h \
	passes/rewrite/absorb_addends.c \
	passes/rewrite/absorb_addends.h \
	passes/rewrite/divisions.c \
	passes/rewrite/divisions.h \
	passes/rewrite/factor.c \
	passes/rewrite/factor.h \
	passes/rewrite/flatten.c \
	passes/rewrite/flatten.h \
	passes/rewrite/nest.c \
	passes/rewrite/nest.h \
	passes/rewrite/slices.c \
	passes/rewrite/slices.h \
	passes/rewrite/split.c \
	passes/rewrite/split.h \
	passes/rewrite/transpose_stores.c \
	passes/rewrite/transpose_stores.h \
	passes/schedule/apply_schedule.c \
	passes/schedule/block_sums.c \
	passes/schedule/bound_arguments.c \
	passes/schedule/choose_blocks.c \
	passes/schedule/choose_nests.c \
	passes/schedule/choose_tile.c \
	passes/schedule/common_layout.c \
	passes/schedule/common_layout.h \
	passes/schedule/items.h \
	passes/schedule/lay_out_warps.c \
	passes/schedule/moves.c \
	passes/schedule/narrow_weights.c \
	passes/schedule/narrow_weights.h \
	passes/schedule/pack.c \
	passes/schedule/plan_launches.c \
	passes/schedule/registers.c \
	passes/schedule/round.h \
	passes/schedule/schedule.c \
	passes/schedule/schedule.h \
	passes/schedule/schedule_map.c \
	passes/schedule/share_sums.c \
	passes/strategy/cached_parts.c \
	passes/strategy/choose_strategy.c \
	passes/strategy/hist.c \
	passes/strategy/loop.c \
	passes/strategy/reduce.c \
	passes/strategy/scan.c \
	passes/strategy/setting.c \
	passes/strategy/setting.h \
	passes/strategy/stage_tiles.c \
	passes/strategy/strategies.h \
	codegen/c/c_writer.c \
	codegen/c/c_writer.h \
	codegen/native/backend.h \
	codegen/native/cache.c \
	codegen/native/cache.h \
	codegen/native/elf_writer.c \
	codegen/native/elf_writer.h \
	codegen/native/image.c \
	codegen/native/image.h \
	codegen/native/native.c \
	codegen/native/native.h \
	codegen/native/object.c \
	codegen/native/object.h \
	codegen/native/processor.c \
	codegen/native/processor.h \
	codegen/opencl/dot.c \
	codegen/opencl/dot.h \
	codegen/opencl/emitter.c \
	codegen/opencl/emitter.h \
	codegen/opencl/expr.c \
	codegen/opencl/expr.h \
	codegen/opencl/gpu.c \
	codegen/opencl/gpu.h \
	codegen/opencl/gpu_math.c \
	codegen/opencl/gpu_pointers.c \
	codegen/opencl/helpers.c \
	codegen/opencl/helpers.h \
	codegen/opencl/memory.c \
	codegen/opencl/memory.h \
	codegen/opencl/opencl.c \
	codegen/opencl/opencl.h \
	codegen/opencl/rounding.c \
	codegen/opencl/rounding.h \
	codegen/opencl/steps.c \
	codegen/opencl/steps.h \
	codegen/opencl/types.c \
	codegen/opencl/types.h \
	codegen/opencl/values.c \
	codegen/opencl/values.h \
	codegen/plan/joined_plan.c \
	codegen/plan/joined_plan.h \
	codegen/plan/plan_writer.c \
	codegen/plan/plan_writer.h \
	codegen/plan/preparation.c \
	codegen/plan/preparation.h \
	runtime/file.c \
	lib/clconv.h \
	lib/struct_size.h \
	lib/driver/advisor.c \
	lib/driver/advisor.h \
	lib/driver/agreement.c \
	lib/driver/attempts.c \
	lib/driver/builders.c \
	lib/driver/calibration.c \
	lib/driver/calibration.h \
	lib/driver/compare.c \
	lib/driver/compile.c \
	lib/driver/compiler.c \
	lib/driver/compiler.h \
	lib/driver/device.c \
	lib/driver/expose.c \
	lib/driver/inputs.c \
	lib/driver/key.c \
	lib/driver/key.h \
	lib/driver/launches.c \
	lib/driver/launches.h \
	lib/driver/llvm.c \
	lib/driver/load.c \
	lib/driver/options.c \
	lib/driver/records.c \
	lib/driver/records.h \
	lib/driver/sizes.c \
	lib/emit/emit.c \
	lib/emit/emit_c.c \
	lib/emit/emit_object.c \
	lib/emit/explain.c \
	lib/emit/explain.h \
	lib/emit/ledger.c \
	lib/emit/ledger.h \
	lib/emit/reasons.c \
	lib/emit/reasons.h \
	lib/import/declare.c \
	lib/import/empty.c \
	lib/import/empty.h \
	lib/import/endings.h \
	lib/import/fold.c \
	lib/import/fold.h \
	lib/import/heads.c \
	lib/import/import.h \
	lib/import/npy.c \
	lib/import/offers.c \
	lib/import/order.c \
	lib/import/order.h \
	lib/import/picture.c \
	lib/import/refusals.c \
	lib/import/sequel.c \
	lib/import/true_shapes.c \
	lib/import/onnx/external.c \
	lib/import/onnx/functions.c \
	lib/import/onnx/functions.h \
	lib/import/onnx/graph.c \
	lib/import/onnx/graph.h \
	lib/import/onnx/inputs.c \
	lib/import/onnx/model.c \
	lib/import/onnx/nibbles.c \
	lib/import/onnx/node.c \
	lib/import/onnx/onnx.c \
	lib/import/onnx/onnx.h \
	lib/import/onnx/outline.c \
	lib/import/onnx/outline.h \
	lib/import/onnx/protobuf.c \
	lib/import/onnx/protobuf.h \
	lib/import/onnx/tensor.c \
	lib/import/onnx/control/choices.c \
	lib/import/onnx/control/control.h \
	lib/import/onnx/control/loops.c \
	lib/import/onnx/control/sequences.c \
	lib/import/onnx/control/values.c \
	lib/import/onnx/defined/activations.c \
	lib/import/onnx/defined/attention.c \
	lib/import/onnx/defined/defined.h \
	lib/import/onnx/defined/expansion.c \
	lib/import/onnx/defined/expansion.h \
	lib/import/onnx/defined/formula.c \
	lib/import/onnx/defined/formula.h \
	lib/import/onnx/defined/norms.c \
	lib/import/onnx/defined/others.c \
	lib/import/onnx/defined/states.c \
	lib/import/onnx/defined/terms.c \
	lib/import/onnx/defined/terms.h \
	lib/import/onnx/operators/conv.c \
	lib/import/onnx/operators/conv.h \
	lib/import/onnx/operators/detection.c \
	lib/import/onnx/operators/indexing.c \
	lib/import/onnx/operators/known.c \
	lib/import/onnx/operators/layers.c \
	lib/import/onnx/operators/math.c \
	lib/import/onnx/operators/operators.h \
	lib/import/onnx/operators/pools.c \
	lib/import/onnx/operators/product.c \
	lib/import/onnx/operators/quantised.c \
	lib/import/onnx/operators/quantised.h \
	lib/import/onnx/operators/quantised_layers.c \
	lib/import/onnx/operators/recurrent.c \
	lib/import/onnx/operators/resize.c \
	lib/import/onnx/operators/rows.c \
	lib/import/onnx/operators/runtime_quantised.c \
	lib/import/onnx/operators/sampling.c \
	lib/import/onnx/operators/shapes.c \
	lib/import/onnx/operators/signal.c \
	lib/import/onnx/operators/table.c \
	lib/import/tflite/control.c \
	lib/import/tflite/detection.c \
	lib/import/tflite/flatbuffer.c \
	lib/import/tflite/flatbuffer.h \
	lib/import/tflite/flexbuffer.c \
	lib/import/tflite/flexbuffer.h \
	lib/import/tflite/graph.c \
	lib/import/tflite/indexing.c \
	lib/import/tflite/inputs.c \
	lib/import/tflite/layers.c \
	lib/import/tflite/logic.c \
	lib/import/tflite/math.c \
	lib/import/tflite/mediapipe.c \
	lib/import/tflite/names.c \
	lib/import/tflite/node.c \
	lib/import/tflite/recurrent.c \
	lib/import/tflite/reductions.c \
	lib/import/tflite/shapes.c \
	lib/import/tflite/sparse.c \
	lib/import/tflite/tensor.c \
	lib/import/tflite/tflite.c \
	lib/import/tflite/tflite.h \
	lib/ops/activation.c \
	lib/ops/activation.h \
	lib/ops/conv.c \
	lib/ops/conv.h \
	lib/ops/conv_shape.c \
	lib/ops/conv_shape.h \
	lib/ops/integer.c \
	lib/ops/integer.h \
	lib/ops/layer.c \
	lib/ops/layer.h \
	lib/ops/pointwise.c \
	lib/ops/pointwise.h \
	lib/ops/pool.c \
	lib/ops/pool.h \
	lib/ops/quantise.c \
	lib/ops/quantise.h \
	lib/ops/reduction.c \
	lib/ops/reduction.h \
	lib/ops/resize.c \
	lib/ops/resize.h \
	lib/ops/view.c \
	lib/ops/view.h \
	lib/ops/indexing/moves.c \
	lib/ops/indexing/moves.h \
	lib/ops/indexing/patterns.c \
	lib/ops/indexing/patterns.h \
	lib/ops/indexing/places.c \
	lib/ops/indexing/places.h \
	lib/ops/products/einsum.c \
	lib/ops/products/einsum.h \
	lib/ops/products/fourier.c \
	lib/ops/products/fourier.h \
	lib/ops/rows/norms.c \
	lib/ops/rows/norms.h \
	lib/ops/rows/running.c \
	lib/ops/rows/running.h \
	lib/ops/sampling/grid.c \
	lib/ops/sampling/grid.h \
	lib/ops/sampling/regions.c \
	lib/ops/sampling/regions.h \
	lib/ops/sampling/taps.c \
	lib/ops/sampling/taps.h \
	lib/ops/sampling/unpool.c \
	lib/ops/sampling/unpool.h \
	lib/ops/sequential/compact.c \
	lib/ops/sequential/compact.h \
	lib/ops/sequential/detect.c \
	lib/ops/sequential/detect.h \
	lib/ops/sequential/fixed_functions.c \
	lib/ops/sequential/fixed_functions.h \
	lib/ops/sequential/integer_lstm.c \
	lib/ops/sequential/integer_lstm.h \
	lib/ops/sequential/recurrent.c \
	lib/ops/sequential/recurrent.h \
	lib/ops/sequential/sort.c \
	lib/ops/sequential/sort.h \
	lib/ops/sequential/steps.c \
	lib/ops/sequential/steps.h \
	lib/ops/sequential/suppress.c \
	lib/ops/sequential/suppress.h \
	lib/tune/calibrate.c \
	lib/tune/findings.c \
	lib/tune/groups.c \
	lib/tune/measure.c \
	lib/tune/measure.h \
	lib/tune/moves.c \
	lib/tune/search.h \
	lib/tune/store.c \
	lib/tune/trial.c \
	lib/tune/trial.h \
	lib/tune/tune.c \
	lib/tune/variant.c \
	lib/tune/variant.h \
	lib/tune/worker.c \
	lib/tune/worker.h

libclconv_la_SOURCES =
libclconv_la_LIBADD = libcompiler.la libclconvrt.la
libclconv_la_LDFLAGS = -version-info 1:0:1 -no-undefined

BUILT_SOURCES = generated/onnx.pb-c.c
CLEANFILES += generated/onnx.pb-c.c generated/onnx.pb-c.h

generated/onnx.pb-c.c: $(ONNX_PROTO_DIR)/onnx.proto
	$(AM_V_GEN)$(MKDIR_P) generated && $(PROTOC_C) --c_out=generated -I$(ONNX_PROTO_DIR) $(ONNX_PROTO_DIR)/onnx.proto

# ---- All that needs LLVM, as a module that is opened at run time ----

moduledir = $(libdir)/clconv
module_LTLIBRARIES = clconv-llvm.la
clconv_llvm_la_LDFLAGS = -module -avoid-version -no-undefined -Wl,--exclude-libs,ALL,--gc-sections $(LLVM_LIBS)
clconv_llvm_la_LIBADD = libir.la
clconv_llvm_la_SOURCES = \
	codegen/llvm/reference.c \
	codegen/llvm/reference.h \
	codegen/llvm/translate.h \
	codegen/llvm/translate_expr.c \
	codegen/llvm/translate_stmt.c \
	codegen/native/llvm/arithmetic.c \
	codegen/native/llvm/arithmetic.h \
	codegen/native/llvm/backend.c \
	codegen/native/llvm/builder.c \
	codegen/native/llvm/builder.h \
	codegen/native/llvm/compile.c \
	codegen/native/llvm/compile.h \
	codegen/native/llvm/conversions.c \
	codegen/native/llvm/conversions.h \
	codegen/native/llvm/cpu_check.c \
	codegen/native/llvm/cpu_check.h \
	codegen/native/llvm/dot.c \
	codegen/native/llvm/dot.h \
	codegen/native/llvm/expr.c \
	codegen/native/llvm/expr.h \
	codegen/native/llvm/functions.c \
	codegen/native/llvm/functions.h \
	codegen/native/llvm/kernel.c \
	codegen/native/llvm/kernel.h \
	codegen/native/llvm/runner.c \
	codegen/native/llvm/runner.h \
	codegen/native/llvm/steps.c \
	codegen/native/llvm/steps.h

# ---- The command ----

clconvc_LDADD = libclconv.la libclconvrt.la $(PNG_LIBS) $(JPEG_LIBS) $(EXIF_LIBS) -lm
clconvc_SOURCES = \
	cli/arguments.c \
	cli/check.c \
	cli/classes.c \
	cli/cli.h \
	cli/commands.c \
	cli/common.h \
	cli/contents.c \
	cli/deploy.c \
	cli/drawing.c \
	cli/files.c \
	cli/inputs.c \
	cli/json.c \
	cli/labels.c \
	cli/main.c \
	cli/npy.c \
	cli/numbers.c \
	cli/peaks.c \
	cli/picture.c \
	cli/picture.h \
	cli/profile.c \
	cli/profile.h \
	cli/profile_page.c \
	cli/progress.c \
	cli/progress.h \
	cli/report.c \
	cli/report.h \
	cli/session.c \
	cli/settings.c \
	cli/sizes.c \
	cli/support.c \
	cli/timing.c \
	cli/timing.h \
	cli/tuning.c \
	cli/tuning.h \
	cli/boxes/boxes.c \
	cli/boxes/boxes.h \
	cli/boxes/detector.c \
	cli/boxes/painting.c

# ---- Built on request: the demo, and the benchmarks' peers ----

EXTRA_PROGRAMS = clblast-conv demo onednn-conv plain-loops rank-menus time-source
clblast_conv_SOURCES = bench/clblast_conv.c
clblast_conv_LDADD = -lclblast -lOpenCL
demo_SOURCES = examples/demo.c
demo_LDADD = libclconv.la libclconvrt.la -lm
onednn_conv_SOURCES = bench/onednn_conv.c bench/turns.h
onednn_conv_LDADD = -ldnnl
plain_loops_SOURCES = bench/plain_loops.c
plain_loops_LDADD = -lpthread
rank_menus_SOURCES = bench/rank_menus.c
rank_menus_LDADD = libcompiler.la libclconvrt.la
time_source_SOURCES = bench/time_source.c bench/turns.h cli/contents.c cli/files.c cli/session.c cli/support.c
time_source_LDADD = libclconv.la libclconvrt.la

# ---- Tests. They are built at the top, where they find the LLVM module beside them. ----

AM_CPPFLAGS += -DSOURCE_DIR='"$(abs_srcdir)"' -DBUILD_DIR='"$(abs_builddir)"'
AM_TESTS_ENVIRONMENT = SOURCE_DIR='$(abs_srcdir)' BUILD_DIR='$(abs_builddir)' CC='$(CC) $(CFLAGS)'; \
	export SOURCE_DIR BUILD_DIR CC;
LOG_COMPILER = $(srcdir)/tests/timed
SH_LOG_COMPILER = $(LOG_COMPILER)
LDADD = libtests.la libcompiler.la libclconvrt.la $(CHECK_LIBS)
check_LTLIBRARIES = libtests.la libruntime.la libmock-opencl.la
libtests_la_SOURCES = \
	tests/support/batch.c \
	tests/support/batch.h \
	tests/support/cases.c \
	tests/support/cases.h \
	tests/support/convolutions.c \
	tests/support/convolutions.h \
	tests/support/generate.c \
	tests/support/generate.h \
	tests/support/generate_expr.c \
	tests/support/generate_operator.c \
	tests/support/harness.c \
	tests/support/harness.h \
	tests/support/overrule.c \
	tests/support/main.c

libmock_opencl_la_SOURCES = tests/mock/driver.c tests/mock/driver.h
libmock_opencl_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

# test-runtime holds its own copy of the runtime, to watch and to fail its allocations.
libruntime_la_SOURCES = $(libclconvrt_la_SOURCES)
test_runtime_LDADD = libtests.la libcompiler.la libruntime.la $(CHECK_LIBS) -lpthread
test_runtime_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=free
EXTRA_test_runtime_DEPENDENCIES = libmock-opencl.la
EXTRA_test_gpu_kernels_DEPENDENCIES = libmock-opencl.la

test_out_of_memory_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=arena_alloc

# Installing moves libclconv aside to link it again, so it must be over before any test starts.
check_DATA = staged
staged: $(bin_PROGRAMS) $(module_LTLIBRARIES) $(dist_man1_MANS) $(dist_completion_DATA) $(pkgconfig_DATA) \
    $(cmake_DATA)
	$(AM_V_GEN)rm -rf $@ && $(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(abs_builddir)/$@' >$@.log 2>&1 || \
	    { cat $@.log; rm -rf $@; exit 1; }

clean-local:
	rm -rf staged staged.log

# The suites
check_PROGRAMS = \
	test-builders \
	test-comparing \
	test-conv-algorithms \
	test-conv-reports \
	test-conv-sweep \
	test-emitted-code \
	test-endurance \
	test-examples \
	test-generated \
	test-gpu-kernels \
	test-language \
	test-networks \
	test-onnx-cases \
	test-onnx-conv \
	test-out-of-memory \
	test-printing \
	test-random-convolutions \
	test-runtime \
	test-simplify \
	test-strategies \
	test-strategy-choices
test_builders_SOURCES = tests/test_builders.c
test_comparing_SOURCES = tests/test_comparing.c
test_conv_algorithms_SOURCES = tests/test_conv_algorithms.c
test_conv_reports_SOURCES = tests/test_conv_reports.c
test_conv_sweep_SOURCES = tests/test_conv_sweep.c
test_emitted_code_SOURCES = tests/test_emitted_code.c
test_endurance_SOURCES = tests/test_endurance.c
test_examples_SOURCES = tests/test_examples.c
test_generated_SOURCES = tests/test_generated.c
test_gpu_kernels_SOURCES = tests/test_gpu_kernels.c
test_language_SOURCES = tests/test_language.c
test_networks_SOURCES = tests/test_networks.c
test_onnx_cases_SOURCES = tests/test_onnx_cases.c
test_onnx_conv_SOURCES = tests/test_onnx_conv.c
test_out_of_memory_SOURCES = tests/test_out_of_memory.c
test_printing_SOURCES = tests/test_printing.c
test_random_convolutions_SOURCES = tests/test_random_convolutions.c
test_runtime_SOURCES = \
	tests/test_runtime.c \
	tests/runtime/allocation.c \
	tests/runtime/drivers.c \
	tests/runtime/fixture.c \
	tests/runtime/fixture.h \
	tests/runtime/heap.c \
	tests/runtime/plans.c \
	tests/runtime/running.c
test_simplify_SOURCES = tests/test_simplify.c
test_strategies_SOURCES = tests/test_strategies.c
test_strategy_choices_SOURCES = tests/test_strategy_choices.c
dist_check_SCRIPTS = \
	tests/test_command.sh \
	tests/test_commands.sh \
	tests/test_compatibility.sh \
	tests/test_gradients.sh \
	tests/test_graphs.sh \
	tests/test_inputs.sh \
	tests/test_install.sh \
	tests/test_loops.sh \
	tests/test_manual.sh \
	tests/test_models.sh \
	tests/test_native.sh \
	tests/test_python.sh \
	tests/test_rewrites.sh \
	tests/test_tflite.sh \
	tests/test_tuning.sh
TESTS = $(check_PROGRAMS) $(dist_check_SCRIPTS)
# End of the suites

endif

# clang-tidy reads its flags from this file.
compile_flags.txt: Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) -I$(abs_srcdir) $(AM_CPPFLAGS) $(AM_CFLAGS) -fno-caret-diagnostics >$@
