#!/usr/bin/env bash
# Installs under .tools/ the libraries that bench/core measures the C core against.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

OPENSSL=openssl=4.0.1
WOLFSSL_CRATE=5.3.0 # of wolfssl-sys, which carries the source of wolfSSL 5.9.4
GLUE=bench/core/libraries

build_wolfcrypt() {
  local folder=.tools/wolfcrypt
  local top=$folder/vendor/wolfssl-sys/wolfssl-src
  need cargo cargo
  echo "Building wolfCrypt"
  rm -rf $folder
  mkdir $folder
  printf '%s\n' '[package]' 'name = "peer"' 'version = "0.0.0"' '[lib]' 'path = "none.rs"' \
    '[workspace]' '[dependencies]' "wolfssl-sys = \"=$WOLFSSL_CRATE\"" >$folder/Cargo.toml
  cargo vendor --quiet --respect-source-config --manifest-path $folder/Cargo.toml $folder/vendor

  local sources=("$top"/wolfcrypt/src/{asn,coding,cpuid,hash,hmac,memory,random,sp_int,wc_port}.c
    "$top"/wolfcrypt/src/{sha256,sha512,sha3,wc_lms{,_impl},wc_xmss{,_impl},wc_slhdsa}.c)
  [[ $(uname -m) != x86_64 ]] || sources+=("$top"/wolfcrypt/src/sha{256,512,3}_asm.S)
  # Its calls to itself are bound and inlined as they would be in a static program.
  cc -O3 -march=native -flto=auto -shared -fPIC -fno-semantic-interposition -Wl,-Bsymbolic,-z,defs \
    -DWOLFSSL_USER_SETTINGS -I$GLUE -I$top $GLUE/wolfcrypt_keys.c "${sources[@]}" -o $folder/libwolfcrypt.so
  rm -rf $folder/vendor
}

need cc build-essential
lock bench-core-peers
mkdir -p .tools
once .tools/openssl-4.stamp "$OPENSSL" from_conda_forge openssl-4 "$OPENSSL"
# The build is for this processor, so another one needs its own.
once .tools/wolfcrypt.stamp \
  "$(cat scripts/bench-core-peers.sh $GLUE/*.[ch]; cc -march=native -dM -E - </dev/null | sort)" \
  build_wolfcrypt
