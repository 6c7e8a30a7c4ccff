#!/usr/bin/env bash
# `make wheel`: builds a manylinux wheel, with liboqs inside, into dist/.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

GLIBC=2.28 # the wheels of cryptography and psycopg need as much
GCC=14

folder=build/wheel
machine=$(uname -m)

# The system's compiler links to the system's glibc, which older machines lack.
use_portable_compiler() {
  local platform=linux-${machine/x86_64/64}
  local packages=("gcc_impl_$platform=$GCC" "sysroot_$platform=$GLIBC")
  once "$folder/compiler.stamp" "${packages[*]}" install_compiler "${packages[@]}"
  export CC=$PWD/$folder/compiler/bin/$machine-conda-linux-gnu-gcc
  export CFLAGS='-idirafter /usr/include' # where Debian's Python.h looks for its pyconfig.h
  export HASHROOT_BUILD_CACHE=$PWD/$folder/compiler/cache
  tag=(--plat "manylinux_${GLIBC/./_}_$machine" --only-plat)
}

install_compiler() {
  conda_environment "$folder/compiler" "$@"
  # Or each library would search this folder on its users' machines, where anyone might make it.
  sed -i 's/-rpath [^ }]*//' "$folder"/compiler/lib/gcc/*/*/specs
}

lock wheel
mkdir -p "$folder"
PATH=$PWD/.venv/bin:$PATH
# A builder's own flags, such as -march=native, must not reach other machines.
unset CFLAGS CPPFLAGS LDFLAGS
export CMAKE_ARGS=-DHASHROOT_SYSTEM_LIBOQS=OFF HASHROOT_BUILD_CACHE=$PWD/$folder/cache
tag=()
if command -v micromamba >/dev/null; then
  use_portable_compiler
else
  echo "micromamba is missing, so this wheel may need a glibc as new as this machine's." >&2
fi

echo "Building the wheel (the first build of liboqs takes a minute or two)"
rm -rf "$folder/untagged"
pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$folder/untagged" .
rm -f dist/hashroot-*.whl # so that the pattern names one wheel
auditwheel repair "${tag[@]}" --wheel-dir dist "$folder"/untagged/*.whl
