#!/usr/bin/env bash
# Rewrites requirements/*.txt from pyproject.toml. Existing pins stay unless the arguments,
# which go to `uv pip compile`, say otherwise: --upgrade, or --upgrade-package NAME.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

compile() {
  local output=requirements/$1.txt
  shift
  uv pip compile --quiet --universal --python-version 3.11 \
    --generate-hashes --custom-compile-command 'make lock' --output-file "$output" "$@"
}

install_uv

# All four go into one environment, so each must agree with those before it.
compile runtime pyproject.toml "$@"
compile build --group build -c requirements/runtime.txt "$@"
compile dev --group dev -c requirements/runtime.txt -c requirements/build.txt "$@"
compile wheel --group wheel -c requirements/runtime.txt -c requirements/build.txt \
  -c requirements/dev.txt "$@"

# Each in an environment of its own, as its users have it.
compile certbot --group certbot "$@"
compile oidc --group oidc "$@"

# Only `make fuzz-python` installs this.
compile fuzz --group fuzz "$@"
