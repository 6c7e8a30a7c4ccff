#!/usr/bin/env bash
# Tests the wheel with the oldest version of each dependency that pyproject.toml allows.
# The arguments go to pytest, in place of the tests below.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# Between them, these use every dependency.
tests=(
  tests/acme/test_{accounts,caa}.py
  tests/api/test_{bad_input,issuance,limits,monitoring}.py
  tests/cli/test_{commands,json_refusals,serve,start_up}.py
  tests/client/test_public.py
  tests/console/test_forms.py tests/access/test_sign_in.py
  tests/custody/test_unsealing.py
  tests/deployment/test_queue.py
  tests/faults/test_slowness.py
  tests/input/test_{encodings,spellings}.py
  tests/store/test_{database,schema}.py
  tests/tls/test_probe.py
)
(($#)) && tests=("$@")

folder=build/lowest
install_uv
rm -rf "$folder"
uv venv --quiet --python .venv/bin/python "$folder/venv"
uv pip compile --quiet --python .venv/bin/python --resolution lowest-direct pyproject.toml \
  --output-file "$folder/requirements.txt"
PATH="$PWD/.venv/bin:$PATH" .venv/bin/pip wheel --quiet --no-build-isolation --no-deps \
  --config-settings build-dir=build/lowest-wheel --wheel-dir "$folder" .
uv pip install --quiet --python "$folder/venv" --compile-bytecode \
  --requirement "$folder/requirements.txt" "$folder"/*.whl hypothesis pkilint playwright pytest
"$folder/venv/bin/pytest" "${tests[@]}"
