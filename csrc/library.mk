# The C library and its tests. They need GCC or Clang, GNU make 3.81 and a POSIX shell, and no Python.
#
#   CC, CFLAGS, LDFLAGS, PREFIX, LIBDIR, DESTDIR   as usual; CC decides which system to build for
#   OPENMP=     builds without OpenMP, as does a compiler that lacks it
#   WERROR=1    turns warnings on, as errors. GCC 8 would print thousands of false ones.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
BINDIR ?= $(PREFIX)/bin
C_BUILD ?= build/c
FUZZ_SECONDS ?= 600
FUZZ_SEEDS ?= tests/c/fixtures

c_comma := ,
c_makefile := $(lastword $(MAKEFILE_LIST))
c_version_part = $(shell sed -n 's/^.define BDL_VERSION_$(1) //p' include/bigdl_lite.h)
c_major := $(call c_version_part,MAJOR)
c_version := $(c_major).$(call c_version_part,MINOR).$(call c_version_part,PATCH)
c_target := $(shell $(CC) -dumpmachine 2>/dev/null)
c_is_clang := $(findstring clang,$(shell $(CC) --version 2>/dev/null))
c_targets = $(strip $(foreach word,$(1),$(findstring $(word),$(c_target))))

ifeq ($(origin OPENMP),undefined)
OPENMP := $(shell probe=$$(mktemp -d) && echo 'int main(void) { return !omp_get_max_threads(); }' \
	| $(CC) -fopenmp -include omp.h -x c - -o "$$probe/a" 2>/dev/null && echo -fopenmp; rm -rf "$$probe")
endif

# ---- What differs between systems ----
#
#   c_file     holds the shared library, which is installed in c_runtime_dir
#   c_soname   is the name that a program asks for when it starts
#   c_link     is the link that -lbigdl_lite finds; in the Python package, which has none, it is -l$(c_name)
#   c_rpath    has a program look for it in the package
#   c_prune    has the linker drop the parts of the static library that a program doesn't use

c_runtime_dir = $(LIBDIR)
c_rpath := -Wl,-rpath,$${libdir}
c_prune := -Wl,--gc-sections
c_name := bigdl_lite

ifneq ($(call c_targets,mingw windows),)
c_soname := libbigdl_lite-$(c_major).dll
c_file := $(c_soname)
c_import_library := libbigdl_lite.dll.a
c_exports := $(C_BUILD)/exports.def
c_runtime_dir = $(BINDIR)
c_rpath :=
c_exe := .exe
c_extension_flags := -DMS_WIN64 # which older Pythons define only for Microsoft's compiler
c_runtime := -static-libgcc -Wl,-Bstatic # so that no DLL of the compiler's has to be shipped
c_shared_flags := -shared -Wl,--out-implib,$(C_BUILD)/$(c_import_library)
# GCC spills vectors with aligned moves, but can't align Windows' stack for them (its bug 54412).
c_flags_avx := $(if $(c_is_clang),,-Wa$(c_comma)-muse-unaligned-vector-move)
else ifneq ($(call c_targets,apple darwin macos),)
c_soname := libbigdl_lite.$(c_major).dylib
c_file := libbigdl_lite.$(c_version).dylib
c_link := libbigdl_lite.dylib
c_name := bigdl_lite.$(c_major)
c_prune := -Wl,-dead_strip
c_shared_flags := -dynamiclib -Wl,-install_name,@rpath/$(c_soname) -Wl,-current_version,$(c_version)
else
c_soname := libbigdl_lite.so.$(c_major)
c_file := libbigdl_lite.so.$(c_version)
c_link := libbigdl_lite.so
# The library calls and inlines its own exported functions directly, as it does on the other systems.
c_flags_exported := $(if $(c_is_clang),,-fno-semantic-interposition)
c_shared_flags := -shared -Wl,-soname,$(c_soname) -Wl,-Bsymbolic-functions
endif

c_static := $(C_BUILD)/libbigdl_lite.a
c_shared := $(C_BUILD)/$(c_file)

c_warnings := -Wall -Wextra -Werror

# Results must not depend on what the compiler chooses to fuse, so no contraction and no fast maths.
c_flags := -std=c11 $(if $(filter 1,$(WERROR)),$(c_warnings)) -Iinclude -Icsrc -O3 -fwrapv $(CPPFLAGS) $(CFLAGS) \
	-ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -ffunction-sections $(OPENMP)
c_libraries := $(OPENMP) -pthread -lm

# ---- Objects: each kernel file once for each instruction set and float type, and every other file once ----

c_isas := baseline $(if $(call c_targets,x86_64),avx2 avx512)
c_flags_baseline := $(if $(filter avx2,$(c_isas)),-O2) # few x86 CPUs run these, and every program carries them
c_flags_avx2 := -mavx2 -mfma $(c_flags_avx)
c_flags_avx512 := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma $(c_flags_avx)

c_kernels := $(wildcard csrc/kernels/*.c csrc/kernels/*/*.c)
c_kernel_objects :=

define c_kernel_variant
c_kernel_objects += $(c_kernels:%.c=$(C_BUILD)/%_$(1)_$(2).o)
$(C_BUILD)/%_$(1)_$(2).o: %.c $(C_BUILD)/flags
	@mkdir -p $$(@D)
	$$(CC) $$(c_flags) $$(c_flags_$(1)) $$(C_KERNEL_FLAGS) -DBDL_ISA=$(1) -DBDL_BITS=$(2) -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(c_isas),$(foreach bits,32 64,$(eval $(call c_kernel_variant,$(isa),$(bits)))))

c_others := $(filter-out $(c_kernels),$(wildcard csrc/*/*.c csrc/*/*/*.c))
c_objects := $(c_kernel_objects) $(c_others:%.c=$(C_BUILD)/%.o)

$(C_BUILD)/%.o: %.c $(C_BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(c_flags) $(c_flags_exported) -fdata-sections -MMD -MP -c $< -o $@

# Rewritten only when the compiler or its flags change, which then rebuilds everything. cc may be gcc.
c_command = $(shell LC_ALL=C $(CC) -v 2>&1 | grep -e ' version ' -e ^Target) \
	$(filter-out $(c_warnings) -pthread,$(filter -%,$(CC)) $(c_flags)) $(C_KERNEL_FLAGS)
$(C_BUILD)/flags: c-always
	@mkdir -p $(@D)
	@command='$(c_command)'; test "$$command" = "$$(cat $@ 2>/dev/null)" || echo "$$command" > $@

# ---- The library ----

lib: $(c_static) $(c_shared) ## Build the static and shared C library in build/c

$(c_static): $(c_objects)
	@rm -f $@
	@$(AR) rcs $@ $^

$(c_shared): $(c_objects) $(c_exports)
	@$(CC) $(CFLAGS) $(LDFLAGS) $(c_shared_flags) $^ $(c_libraries) $(c_runtime) -o $@
	@$(if $(c_link),ln -sf $(c_file) $(@D)/$(c_soname) && ln -sf $(c_soname) $(@D)/$(c_link))

c_all_headers := include/bigdl_lite.h $(wildcard csrc/*/*.h csrc/*/*/*.h)
c_list_exports := sed -n 's/^BDL_API [^(]*[ *]\([a-z0-9_]*\)(.*/\1/p' $(c_all_headers)

# A list, where dllexport would need a second set of objects for the static library.
$(C_BUILD)/exports.def: $(c_all_headers) $(C_BUILD)/flags
	@(echo EXPORTS; $(c_list_exports)) > $@

# ---- Installing ----

# A relative PREFIX must not reach the installed files.
c_absolute = $(if $(filter /%,$(firstword $(1)))$(findstring :/,$(1)),$(1),$(CURDIR)/$(1))
c_escaped = $(subst $() ,\\ ,$(call c_absolute,$(1)))
c_pc_prefix = $(call c_escaped,$(PREFIX))
c_pc_libdir = $(call c_escaped,$(LIBDIR))
c_pc_libs = -lbigdl_lite
c_fill_in = sed -e 's|@PREFIX@|$(call c_absolute,$(PREFIX))|g' -e 's|@LIBDIR@|$(call c_absolute,$(LIBDIR))|g' \
	-e 's|@RUNTIME_DIR@|$(call c_absolute,$(c_runtime_dir))|g' -e 's|@SONAME@|$(c_soname)|g' \
	-e 's|@PC_PREFIX@|$(c_pc_prefix)|g' -e 's|@PC_LIBDIR@|$(c_pc_libdir)|g' -e 's|@PC_LIBS@|$(strip $(c_pc_libs))|g' \
	-e 's|@VERSION@|$(c_version)|g' -e 's|@MAJOR@|$(c_major)|g' \
	-e 's|@LIBRARIES@|$(strip $(c_libraries) $(c_prune))|g' \
	csrc/packaging/$(1).in > "$(DESTDIR)$(LIBDIR)/$(2)/$(1)"

define c_install_all_but_shared
install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(c_runtime_dir)" \
	"$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(LIBDIR)/cmake/bigdl_lite"
install -m 644 $(c_headers) "$(DESTDIR)$(PREFIX)/include"
install -m 644 $(c_static) $(c_import_library:%=$(C_BUILD)/%) "$(DESTDIR)$(LIBDIR)"
@$(call c_fill_in,bigdl_lite.pc,pkgconfig)
@$(call c_fill_in,bigdl_lite-config.cmake,cmake/bigdl_lite)
@$(call c_fill_in,bigdl_lite-config-version.cmake,cmake/bigdl_lite)
endef

install: c_headers := include/bigdl_lite.h
install: lib ## Install the C library with its pkg-config and CMake files under PREFIX
	$(c_install_all_but_shared)
	install -m 755 $(c_shared) "$(DESTDIR)$(c_runtime_dir)"
	$(if $(c_link),cp -Pf $(C_BUILD)/$(c_soname) $(C_BUILD)/$(c_link) "$(DESTDIR)$(LIBDIR)")

# For setup.py, with the Python package's folder as DESTDIR. It may end up anywhere, and a wheel can't hold
# links, so a linker script stands in for one. The DLL lies in the package's own folder.
c-package: override PREFIX := /.
c-package: override LIBDIR := /./lib
c-package: override BINDIR := /.
c-package: c_headers := $(wildcard include/*.h)
c-package: c_pc_prefix := $${pcfiledir}/../..
c-package: c_pc_libdir := $${prefix}/lib
c-package: c_pc_libs := -l$(c_name) $(c_rpath)
c-package: lib
	$(c_install_all_but_shared)
	install -m 755 $(c_shared) "$(DESTDIR)$(c_runtime_dir)/$(c_soname)"
	$(if $(filter %.so,$(c_link)),echo 'INPUT($(c_soname))' > "$(DESTDIR)$(LIBDIR)/$(c_link)")

# Read before our headers, it makes each function that they declare a pointer, for _tensor/library.pxi to set.
$(C_BUILD)/binding.h: $(c_all_headers) $(c_makefile) $(C_BUILD)/flags
	@(echo '#define BDL_API static'; echo '#define BDL_LIBRARY "$(if $(c_link),lib/)$(c_soname)"'; \
		$(c_list_exports) | sed 's/.*/#define & (*bound_&)/'; \
		echo '#define BDL_EACH_FUNCTION(F)' $$($(c_list_exports) | sed 's/.*/F(&)/')) > $@

# For setup.py too: a line of flags that compile the extension, and one of those that link it.
c-extension-flags: $(C_BUILD)/binding.h
	@echo '-include $< $(OPENMP) $(c_extension_flags)'
	@echo '$(c_libraries) $(c_runtime)'

# ---- Tests ----

c_test_objects := $(patsubst %.c,$(C_BUILD)/%.o,$(wildcard tests/c/*.c))
c_sanitizers := -g1 -fno-wrapv -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
c_make := -f $(c_makefile) --no-print-directory

$(C_BUILD)/run_tests$(c_exe): $(c_test_objects) $(c_static)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(c_libraries) $(c_runtime) -o $@

test-c: $(C_BUILD)/run_tests$(c_exe) ## Run the C tests
	$(C_EMULATOR) $< tests/c/fixtures

# Optimising the sanitized kernels would take three times as long, far more than running them does.
test-c-sanitized: ## Run the C tests under ASan and UBSan
	$(MAKE) $(c_make) test-c C_BUILD=build/c-sanitized CFLAGS='-O1 $(c_sanitizers)' C_KERNEL_FLAGS=-O0

$(C_BUILD)/fuzz_model: $(C_BUILD)/tests/c/fuzz_model.o $(c_static)
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(c_libraries) -o $@

fuzz: ## Fuzz the model loader and runner for FUZZ_SECONDS with libFuzzer, ASan and UBSan (needs Clang)
	$(MAKE) $(c_make) build/c-fuzz/fuzz_model C_BUILD=build/c-fuzz CC=clang OPENMP= \
		CFLAGS='-O1 $(c_sanitizers) -fsanitize=fuzzer-no-link' C_KERNEL_FLAGS='-O0 -fno-sanitize=fuzzer-no-link'
	@mkdir -p build/c-fuzz/corpus
	build/c-fuzz/fuzz_model -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=build/c-fuzz/ \
		build/c-fuzz/corpus $(FUZZ_SEEDS)

-include $(c_objects:.o=.d) $(c_test_objects:.o=.d)

.PHONY: lib install c-package c-extension-flags test-c test-c-sanitized fuzz c-always
