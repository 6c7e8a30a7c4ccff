#!/usr/bin/env bash
# Installs under .tools/ the libraries that bench/core measures the C core against.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

OPENSSL=$(sed -n 's/^OPENSSL=//p' scripts/install-tools.sh) # the one that the tests use
BOTAN=(libbotan-2-19 libtspi1)

install_openssl() {
  command -v micromamba >/dev/null ||
    die "micromamba is missing; it installs $OPENSSL from conda-forge. Put it on your PATH."
  echo "Installing $OPENSSL"
  rm -rf .tools/openssl
  micromamba create --quiet --yes --prefix "$PWD/.tools/openssl" \
    --override-channels --channel conda-forge "$OPENSSL"
}

# conda-forge has no Botan, so this unpacks Debian's, which needs no root.
install_botan() {
  local package
  need apt-get apt
  echo "Installing Botan"
  rm -rf .tools/botan
  mkdir .tools/botan
  (cd .tools/botan && apt-get download -qq "${BOTAN[@]}") ||
    die "apt cannot fetch ${BOTAN[*]}: run 'apt-get update' and try again."
  for package in .tools/botan/*.deb; do
    dpkg-deb --extract "$package" .tools/botan
  done
}

lock tools
mkdir -p .tools
once .tools/openssl.stamp "$OPENSSL" install_openssl
once .tools/botan.stamp "${BOTAN[*]}" install_botan
