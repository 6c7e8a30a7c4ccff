# shellcheck shell=bash
# Sourced by the other scripts, which all work from the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# need COMMAND PACKAGE: stops, naming the system package, unless the command is there.
need() {
  command -v "$1" >/dev/null || die "$1 is missing: install the system package '$2'."
}

# lock NAME: waits for any other script that holds this lock, then holds it until exit.
lock() {
  need flock util-linux
  mkdir -p build
  exec 9>"build/$1.lock"
  flock 9
}

# once STAMP INPUTS COMMAND...: runs the command unless it last succeeded with the same inputs.
# Comparing contents rather than times keeps a branch switch from forcing needless work.
once() {
  local stamp=$1 digest
  digest=$(sha256sum <<<"$2")
  shift 2
  if [[ ! -f $stamp || $(<"$stamp") != "$digest" ]]; then
    rm -f "$stamp"
    "$@"
    printf '%s\n' "$digest" >"$stamp"
  fi
}

# A Python that was compiled by hand, as pyenv's are, is usually much slower than the system's.
quickest_python() {
  local python
  for python in python3 /usr/bin/python3; do
    "$python" -c '
import ensurepip, pathlib, sys, sysconfig
optimised = "--enable-optimizations" in sysconfig.get_config_var("CONFIG_ARGS")
headers = pathlib.Path(sysconfig.get_path("include"), "Python.h").exists()
debian = sys.base_prefix == "/usr" and pathlib.Path("/etc/debian_version").exists()
sys.exit(not (sys.version_info >= (3, 11) and headers and (optimised or debian)))
' 2>/dev/null && echo "$python" && return
  done
  echo python3
}

# make_venv FOLDER
make_venv() {
  [[ -x $1/bin/pip ]] && return
  local python=${PYTHON:-$(quickest_python)}
  need "$python" python3
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "Python 3.11 or later is needed: name one with 'make PYTHON=...'."
  "$python" -c 'import ensurepip' 2>/dev/null ||
    die "Python cannot make environments: install the system package 'python3-venv'."
  "$python" -m venv "$1"
}

# conda_environment FOLDER PACKAGE...
conda_environment() {
  command -v micromamba >/dev/null ||
    die "micromamba is missing; it installs ${*:2} from conda-forge. Put it on your PATH."
  echo "Installing ${*:2}"
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$PWD/$1" \
    --override-channels --channel conda-forge "${@:2}"
}

# from_conda_forge NAME PACKAGE...: installs them into .tools/NAME.
from_conda_forge() {
  conda_environment ".tools/$1" "${@:2}"
}

# in_own_venv NAME: installs requirements/NAME.txt into .tools/NAME.
in_own_venv() {
  echo "Installing the packages in requirements/$1.txt"
  rm -rf ".tools/$1"
  make_venv ".tools/$1"
  ".tools/$1/bin/pip" install --quiet --require-hashes --no-deps --requirement "requirements/$1.txt"
}

install_uv() {
  make_venv .tools/uv
  .tools/uv/bin/pip install --quiet 'uv~=0.13.0'
}

uv() {
  .tools/uv/bin/uv --system-certs "$@"
}
