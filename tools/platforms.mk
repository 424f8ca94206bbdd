# Wheels, and the slow checks on other systems, compilers and Pythons; docs/platforms.md describes them.
# They run on Linux, and fetch compilers and Pythons from conda-forge into build/tools.

PYTHON_VERSION ?= $(shell $(PYTHON) -c 'import sys; print(*sys.version_info[:2], sep=".")')
PYTHON_VERSIONS ?= 3.10 3.11 3.12 3.13 3.14
TESTS ?= tests
WHEEL_LIMIT := 6000000

machine := $(shell uname -m)
tools := $(abspath build/tools)
wheels := $(abspath build/wheels/$(PYTHON_VERSION))
abi := $(subst .,,$(PYTHON_VERSION))
need = @command -v $(1) >/dev/null || { echo "This task needs $(1) on the PATH: $(2)" >&2; exit 1; }

# ---- Tools ----

# The kernels are tuned with GCC 12. A sysroot decides the oldest glibc that a wheel runs on.
conda_gcc-x86_64 := gcc_impl_linux-64=12 sysroot_linux-64=2.17
conda_gcc-aarch64 := gcc_impl_linux-aarch64=14 sysroot_linux-aarch64=2.17
conda_gcc-oldest := gcc_impl_linux-64=8.5
conda_clang-oldest := clang=8 llvm-openmp gcc_impl_linux-64=8.5
conda_zig := zig=0.15
conda_python-$(abi) := python=$(PYTHON_VERSION) pip
conda_python-$(abi)-aarch64 := --platform linux-aarch64 python=$(PYTHON_VERSION)
conda_python-$(abi)-macos := --platform osx-arm64 python=$(PYTHON_VERSION)
conda_python-$(abi)-windows := --platform win-64 python=$(PYTHON_VERSION)

.PRECIOUS: $(tools)/%/fetched
$(tools)/%/fetched:
	$(call need,micromamba,see https://mamba.readthedocs.io. 'pip wheel .' builds a wheel for this system without it)
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge $(conda_$*)
	touch $@

python := $(tools)/python-$(abi)/bin/python
foreign_pip := $(python) -m pip install --quiet --no-compile --only-binary :all: --target

# ---- The C library for each platform: in build/c-PLATFORM, by cc_PLATFORM, and run by emulator_PLATFORM ----

sysroot = $(tools)/gcc-$(1)/$(1)-conda-linux-gnu/sysroot
runtime = $$(dirname $$($(cc_$(1)) -print-file-name=libgomp.so))
cc_x86_64 := $(tools)/gcc-x86_64/bin/x86_64-conda-linux-gnu-gcc
cc_aarch64 := $(tools)/gcc-aarch64/bin/aarch64-conda-linux-gnu-gcc
cc_gcc-oldest := $(tools)/gcc-oldest/bin/x86_64-conda-linux-gnu-gcc
# conda-forge's Clang 8 has to be told where its OpenMP is.
clang := $(tools)/clang-oldest
cc_clang-oldest := $(clang)/bin/clang -Qunused-arguments -I$(clang)/include -L$(clang)/lib -Wl,-rpath,$(clang)/lib
cc_windows := x86_64-w64-mingw32-gcc
cc_macos := $(tools)/zig/bin/zig cc -target aarch64-macos
ar_clang-oldest := $(clang)/bin/x86_64-conda-linux-gnu-ar
ar_macos := $(tools)/zig/bin/zig ar
emulator_aarch64 := qemu-aarch64 -L $(call sysroot,aarch64)
emulator_windows := env WINEPREFIX=$(tools)/wine WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase=n,b wine

settings = CC='$(cc_$(1))' AR='$(or $(ar_$(1)),$(cc_$(1))-ar)' LDFLAGS=-s C_BUILD=$(abspath build/c-$(1))
make_for = $(MAKE) -s $(c_make) $(call settings,$(1)) C_EMULATOR='$(emulator_$(1))'

# ---- Wheels ----

sdist: $(INSTALLED)
	$(PIP) build auditwheel patchelf zopflipy
	rm -rf build/sdist
	$(BIN)/python -m build --sdist --no-isolation --outdir build/sdist --quiet --quiet

# From the sdist into $(wheels)/PLATFORM, with these variables. All Pythons' wheels share the library's objects.
define build_wheel
rm -rf $(wheels)/$(1)
$(python) -m pip install --quiet $(BUILD_REQUIREMENTS)
$(call settings,$(1)) LDSHARED='$(cc_$(1)) -shared' $(2) \
	$(python) -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir $(wheels)/$(1) build/sdist/*.tar.gz
endef

# What setuptools must be told to build for another system: its tag, its suffix, and its Python and NumPy.
foreign = $(tools)/python-$(abi)-$(1)
cross = _PYTHON_HOST_PLATFORM=$(2) SETUPTOOLS_EXT_SUFFIX=$(3) DIST_EXTRA_CONFIG=$(call foreign,$(1))/setup.cfg

pip_platform_aarch64 := manylinux2014_aarch64
pip_platform_macos := macosx_13_0_arm64
pip_platform_windows := win_amd64
python_library_windows = library_dirs = $(@D)/libs\nlibraries = python$(abi)\n
python_headers_windows := include
python_headers = $(@D)/$(or $(python_headers_$*),include/python$(PYTHON_VERSION))

$(call foreign,%)/setup.cfg: $(call foreign,%)/fetched $(tools)/python-$(abi)/fetched
	$(foreign_pip) $(@D)/numpy --platform $(pip_platform_$*) "numpy>=2"
	printf '[build_ext]\ninclude_dirs = $(python_headers):$(@D)/numpy/numpy/_core/include\n$(python_library_$*)' > $@

cross_aarch64 := $(call cross,aarch64,linux-aarch64,.cpython-$(abi)-aarch64-linux-gnu.so)
cross_macos := $(call cross,macos,macosx-13.0-arm64,.cpython-$(abi)-darwin.so) \
	LDSHARED='$(cc_macos) -shared -undefined dynamic_lookup'
cross_windows := $(call cross,windows,win-amd64,.cp$(abi)-win_amd64.pyd)

# auditwheel adds libgomp, and takes the tag from the versions of the symbols.
manylinux-aarch64: $(call foreign,aarch64)/setup.cfg
manylinux-x86_64 manylinux-aarch64: manylinux-%: sdist $(tools)/gcc-%/fetched $(tools)/python-$(abi)/fetched
	+$(call make_for,$*) lib
	$(call build_wheel,$*,$(cross_$*))
	PATH="$(tools)/gcc-$*/$*-conda-linux-gnu/bin:$(abspath $(BIN)):$$PATH" AUDITWHEEL_LD_LIBRARY_PATH=$(call runtime,$*) \
		auditwheel repair --strip --wheel-dir $(wheels)/$*/repaired $(wheels)/$*/*.whl

define publish
@size=$$(cat $(1) | wc -c); echo "The wheel has $$size bytes, and must have under $(WHEEL_LIMIT)."; \
	test $$size -lt $(WHEEL_LIMIT)
mkdir -p dist
cp $(1) build/sdist/*.tar.gz dist
endef

# The sdist without its package, so that the tests there can only find the installed wheel.
define unpack_tests
mkdir $(1)/source
tar -xf build/sdist/*.tar.gz -C $(1)/source --strip-components 1
rm -rf $(1)/source/bigdl_lite $(1)/source/*.egg-info
endef

# A fresh environment with this machine's wheel, its extras $(1) and the packages $(2).
native := $(wheels)/$(machine)
in_native := cd $(native)/source && PATH="$(native)/venv/bin:$$PATH"
define install_native
$(python) -m venv $(native)/venv
$(native)/venv/bin/pip install --quiet --no-compile "$$(echo $(native)/repaired/*.whl)$(1)" $(2)
$(call unpack_tests,$(native))
endef

wheel: manylinux-$(machine) ## build the sdist and a manylinux wheel in dist/, and check it in a fresh environment
	$(BIN)/python tools/shrink_wheel.py $(native)/repaired/*.whl
	$(call install_native,,pytest cmake Cython)
	$(in_native) bigdl-lite conformance
	$(in_native) pytest --quiet --noconftest tests/c/test_library.py -k 'not from_source'
	$(call publish,$(native)/repaired/*manylinux_2_17*.whl)

test-wheel: manylinux-$(machine) ## run TESTS on the wheel for PYTHON_VERSION, beside the packages in WITH
	$(call install_native,[test],$(WITH))
	$(in_native) pytest --quiet --numprocesses auto -k 'not from_source' $(TESTS)

test-pythons: ## run TESTS on each of PYTHON_VERSIONS, and on the oldest NumPy
	$(MAKE) test-wheel PYTHON_VERSION=3.10 WITH='"numpy==1.26.*"'
	$(foreach version,$(PYTHON_VERSIONS),$(MAKE) test-wheel PYTHON_VERSION=$(version) &&) true

# ---- Other systems ----

# A script stands in for the Python, since the conformance run starts it again.
wheel-aarch64: manylinux-aarch64 ## cross-build an aarch64 wheel, and run its conformance and the C tests under qemu
	$(call need,qemu-aarch64,Debian has it in qemu-user)
	+QEMU_SET_ENV=LD_LIBRARY_PATH=$(call runtime,aarch64) $(call make_for,aarch64) test-c
	$(foreign_pip) $(wheels)/aarch64/site --platform $(pip_platform_aarch64) $(wheels)/aarch64/repaired/*.whl
	printf '#!/bin/sh\nexec $(emulator_aarch64) -0 "$$0" "$${0%%/*}/python" "$$@"\n' > $(call foreign,aarch64)/bin/emulated
	chmod +x $(call foreign,aarch64)/bin/emulated
	cd $(wheels)/aarch64/site && $(call foreign,aarch64)/bin/emulated -m bigdl_lite conformance --timeout 600
	$(call publish,$(wheels)/aarch64/repaired/*.whl)

test-c-windows: ## cross-build the C library with MinGW, and run the C tests under Wine
	$(call need,$(cc_windows),Debian has it in gcc-mingw-w64-x86-64)
	$(call need,wine,Debian has it in wine and wine64)
	mkdir -p $(tools)
	+$(call make_for,windows) lib test-c

# Wine's own ucrtbase.dll lacks functions that NumPy calls, so it takes the one beside Python.
windows_python := cd $(wheels)/windows/source && $(emulator_windows) $(call foreign,windows)/python.exe

# For another system pip takes only wheels, which PySpark lacks, and overlooks what only Windows needs.
# Python under Wine can't start with its output in a file, hence the pipes.
test-windows: SHELL := bash -o pipefail
test-windows: test-c-windows sdist $(call foreign,windows)/setup.cfg ## also a Windows wheel, with its conformance and TESTS
	$(call build_wheel,windows,$(cross_windows))
	$(python) -m pip wheel --quiet --no-deps --wheel-dir $(tools)/pyspark pyspark
	$(foreign_pip) $(wheels)/windows/site --platform $(pip_platform_windows) --find-links $(tools)/pyspark \
		"$$(echo $(wheels)/windows/*.whl)[test]" colorama tzdata $(WITH)
	echo 'Z:$(wheels)/windows/site' > $(call foreign,windows)/Lib/site-packages/wheel.pth
	$(call unpack_tests,$(wheels)/windows)
	$(emulator_windows) winecfg -v win10
	$(windows_python) -m bigdl_lite conformance 2>&1 | cat
	$(windows_python) -m pytest --quiet --numprocesses auto $(TESTS) 2>&1 | cat

link-macos: sdist $(tools)/zig/fetched $(call foreign,macos)/setup.cfg ## cross-link the library, its tests and the extensions for macOS on arm64
	+$(call make_for,macos) lib $(abspath build/c-macos)/run_tests
	$(call build_wheel,macos,$(cross_macos))

# Kernels know nothing of threads, so the build without OpenMP takes the usual ones.
test-c-portable: $(c_kernel_objects) $(tools)/gcc-oldest/fetched $(tools)/clang-oldest/fetched ## run the C tests with the oldest GCC and Clang, and without OpenMP
	@$(MAKE) $(c_make) test-c C_BUILD=build/c-serial OPENMP= c_kernel_objects='$(c_kernel_objects)'
	+$(call make_for,gcc-oldest) lib test-c
	+$(call make_for,clang-oldest) lib test-c

.PHONY: sdist manylinux-x86_64 manylinux-aarch64 wheel test-wheel test-pythons wheel-aarch64 test-c-windows \
	test-windows link-macos test-c-portable
