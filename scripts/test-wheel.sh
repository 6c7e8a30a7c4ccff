#!/usr/bin/env bash
# `make test-wheel`: installs what `make wheel` built on the oldest and the newest Python, and
# uses it. The arguments go to pytest.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

PYTHONS=(3.11 3.15)

need "qemu-$(uname -m)" qemu-user
need readelf binutils
lock wheel
for version in "${PYTHONS[@]}"; do
  folder=build/wheel/python-$version
  once "$folder.stamp" "$version" conda_environment "$folder" "python=$version"
done
WHEEL_PYTHONS=${PYTHONS[*]} .venv/bin/pytest -rfEP tests/shipped/test_wheel.py "$@"
