# The C library and its tests. They need a C compiler and GNU make, and no Python. setup.py builds the
# extension from the same objects.
#
#   CC, CFLAGS, LDFLAGS, PREFIX, LIBDIR, DESTDIR   as usual
#   OPENMP=     builds without OpenMP, as does a compiler that lacks it
#   WERROR=1    makes warnings errors

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
C_BUILD ?= build/c
FUZZ_SECONDS ?= 600
FUZZ_SEEDS ?= tests/c/fixtures

c_makefile := $(lastword $(MAKEFILE_LIST))
c_version_part = $(shell sed -n 's/^.define BDL_VERSION_$(1) //p' include/bigdl_lite.h)
c_major := $(call c_version_part,MAJOR)
c_version := $(c_major).$(call c_version_part,MINOR).$(call c_version_part,PATCH)
c_soname := libbigdl_lite.so.$(c_major)
c_static := $(C_BUILD)/libbigdl_lite.a
c_shared := $(C_BUILD)/libbigdl_lite.so.$(c_version)

ifeq ($(origin OPENMP),undefined)
OPENMP := $(shell echo 'int main(void) { return !omp_get_max_threads(); }' \
	| $(CC) -fopenmp -include omp.h -x c - -o /dev/null 2>/dev/null && echo -fopenmp)
endif

# Results must not depend on what the compiler chooses to fuse, so no contraction and no fast maths.
c_flags := -std=c11 -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror) -Iinclude -Icsrc -O3 -fwrapv $(CPPFLAGS) $(CFLAGS) \
	-ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -ffunction-sections $(OPENMP)
c_libraries := $(OPENMP) -pthread -lm

# ---- Objects: each kernel file once for each instruction set and float type, and every other file once ----

c_isas := baseline $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512)
c_flags_baseline := $(if $(filter avx2,$(c_isas)),-O2) # few x86 CPUs run these, and every program carries them
c_flags_avx2 := -mavx2 -mfma
c_flags_avx512 := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma

c_kernels := $(wildcard csrc/kernels/*.c)
c_kernel_objects :=

define c_kernel_variant
c_kernel_objects += $(c_kernels:%.c=$(C_BUILD)/%_$(1)_$(2).o)
$(C_BUILD)/%_$(1)_$(2).o: %.c $(C_BUILD)/flags
	@mkdir -p $$(@D)
	$$(CC) $$(c_flags) $$(c_flags_$(1)) $$(C_KERNEL_FLAGS) -DBDL_ISA=$(1) -DBDL_BITS=$(2) -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(c_isas),$(foreach bits,32 64,$(eval $(call c_kernel_variant,$(isa),$(bits)))))

c_objects := $(c_kernel_objects) $(patsubst %.c,$(C_BUILD)/%.o,$(filter-out $(c_kernels),$(wildcard csrc/*/*.c)))

$(C_BUILD)/%.o: %.c $(C_BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(c_flags) -fdata-sections -MMD -MP -c $< -o $@

# Rewritten only when the compiler or its flags change, which then rebuilds everything. cc may be gcc.
c_command = $(shell LC_ALL=C $(CC) -v 2>&1 | grep -e ' version ' -e ^Target) \
	$(filter-out -Werror -pthread,$(filter -%,$(CC)) $(c_flags)) $(C_KERNEL_FLAGS)
$(C_BUILD)/flags: c-always
	@mkdir -p $(@D)
	@command='$(c_command)'; test "$$command" = "$$(cat $@ 2>/dev/null)" || echo "$$command" > $@

# ---- The library ----

lib: $(c_static) $(c_shared) ## Build the static and shared C library in build/c

$(c_static): $(c_objects)
	@rm -f $@
	@$(AR) rcs $@ $^

$(c_shared): $(c_objects)
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(c_soname) $^ $(c_libraries) -o $@
	@ln -sf $(@F) $(C_BUILD)/$(c_soname)
	@ln -sf $(c_soname) $(C_BUILD)/libbigdl_lite.so

# A relative PREFIX must not reach the installed files.
c_absolute = $(if $(filter /%,$(firstword $(1))),$(1),$(CURDIR)/$(1))
c_fill_in = sed -e 's|@PREFIX@|$(call c_absolute,$(PREFIX))|g' -e 's|@LIBDIR@|$(call c_absolute,$(LIBDIR))|g' \
	-e 's|@VERSION@|$(c_version)|g' -e 's|@MAJOR@|$(c_major)|g' -e 's|@LIBRARIES@|$(strip $(c_libraries))|g' \
	csrc/packaging/$(1).in > "$(DESTDIR)$(LIBDIR)/$(2)/$(1)"

install: lib ## Install the C library with its pkg-config and CMake files under PREFIX
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(LIBDIR)/cmake/bigdl_lite"
	install -m 644 include/bigdl_lite.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 $(c_static) "$(DESTDIR)$(LIBDIR)"
	install -m 755 $(c_shared) "$(DESTDIR)$(LIBDIR)"
	cp -Pf $(C_BUILD)/$(c_soname) $(C_BUILD)/libbigdl_lite.so "$(DESTDIR)$(LIBDIR)"
	@$(call c_fill_in,bigdl_lite.pc,pkgconfig)
	@$(call c_fill_in,bigdl_lite-config.cmake,cmake/bigdl_lite)
	@$(call c_fill_in,bigdl_lite-config-version.cmake,cmake/bigdl_lite)

# ---- Tests ----

c_test_objects := $(patsubst %.c,$(C_BUILD)/%.o,$(wildcard tests/c/*.c))
c_sanitizers := -g1 -fno-wrapv -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
c_make := -f $(c_makefile) --no-print-directory

$(C_BUILD)/run_tests: $(c_test_objects) $(c_static)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(c_libraries) -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc -o $@

test-c: $(C_BUILD)/run_tests ## Run the C tests
	$(C_EMULATOR) $< tests/c/fixtures

# Optimising the sanitized kernels would take three times as long, far more than running them does.
test-c-sanitized: ## Run the C tests under ASan and UBSan
	$(MAKE) $(c_make) test-c C_BUILD=build/c-sanitized CFLAGS='-O1 $(c_sanitizers)' C_KERNEL_FLAGS=-O0

# Kernels know nothing of threads, so the build without OpenMP takes the usual ones.
test-c-portable: $(c_kernel_objects) ## Run the C tests with Clang, without OpenMP, and on aarch64 under qemu-user
	$(MAKE) $(c_make) test-c C_BUILD=build/c-clang CC=clang
	@$(MAKE) $(c_make) test-c C_BUILD=build/c-serial OPENMP= c_kernel_objects='$^'
	$(MAKE) $(c_make) test-c C_BUILD=build/c-aarch64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
		C_EMULATOR='qemu-aarch64 -L /usr/aarch64-linux-gnu'

$(C_BUILD)/fuzz_model: $(C_BUILD)/tests/c/fuzz_model.o $(c_static)
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(c_libraries) -o $@

fuzz: ## Fuzz the model loader and runner for FUZZ_SECONDS with libFuzzer, ASan and UBSan (needs Clang)
	$(MAKE) $(c_make) build/c-fuzz/fuzz_model C_BUILD=build/c-fuzz CC=clang OPENMP= \
		CFLAGS='-O1 $(c_sanitizers) -fsanitize=fuzzer-no-link' C_KERNEL_FLAGS='-O0 -fno-sanitize=fuzzer-no-link'
	@mkdir -p build/c-fuzz/corpus
	build/c-fuzz/fuzz_model -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=build/c-fuzz/ \
		build/c-fuzz/corpus $(FUZZ_SEEDS)

-include $(c_objects:.o=.d) $(c_test_objects:.o=.d)

.PHONY: lib install test-c test-c-sanitized test-c-portable fuzz c-always
