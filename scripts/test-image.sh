#!/usr/bin/env bash
# `make test-image`: builds the Dockerfile with buildah, and runs a CA from the image.
# The arguments go to pytest. It needs no registry of images and no Docker engine.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

folder=build/image

# A store of its own keeps this apart from the machine's images. The tests inherit it.
use_own_store() {
  export CONTAINERS_STORAGE_CONF=$PWD/$folder/storage.conf BUILDAH_ISOLATION=chroot
  printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/storage"\nrunroot = "%s/run"\n' \
    "$PWD/$folder" "$PWD/$folder" >"$CONTAINERS_STORAGE_CONF"
}

# make_base PYTHON SUITE: stands in for the Dockerfile's base, with its Debian and its Python.
make_base() {
  local container root
  echo "Making a base image of Debian $2"
  container=$(buildah from scratch)
  root=$(buildah mount "$container")
  # It trusts what this machine trusts, in case packages come through a proxy.
  # shellcheck disable=SC2016
  mmdebstrap --quiet --variant=minbase --include=ca-certificates,netbase,tzdata \
    --essential-hook='mkdir -p "$1/usr/local/share"' \
    --essential-hook='copy-in /usr/local/share/ca-certificates /usr/local/share' "$2" "$root"
  conda_environment "$folder/python" "python=$1" pip --always-copy --relocate-prefix /opt/python
  mv "$folder/python" "$root/opt/python"
  buildah config --env PATH=/opt/python/bin:/usr/sbin:/usr/bin --env LANG=C.UTF-8 \
    --env SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt "$container"
  buildah commit --quiet --rm "$container" base >/dev/null
}

((EUID == 0)) || die "only root can build the image here, and run it as another user."
need buildah buildah
need mmdebstrap mmdebstrap
[[ $(<Dockerfile) =~ BASE=python:([0-9.]+)-slim-([a-z]+) ]] ||
  die "the Dockerfile's BASE is no longer python:VERSION-slim-SUITE."
base=("${BASH_REMATCH[@]:1}")

lock image
mkdir -p "$folder/tmp"
use_own_store
buildah rm --all >/dev/null # of this folder's store, where a failed run may have left some
once "$folder/base.stamp" "${base[*]}" make_base "${base[@]}"
# buildah keeps the Dockerfile's cache mounts under TMPDIR.
TMPDIR=$PWD/$folder/tmp buildah build --pull-never --format docker \
  --build-arg BASE=localhost/base --tag hashroot .
buildah rmi --prune >/dev/null
.venv/bin/pytest tests/shipped/test_image.py "$@"
