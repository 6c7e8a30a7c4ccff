cmake_minimum_required(VERSION 3.21)
project(hashroot_core LANGUAGES C)

option(HASHROOT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HASHROOT_WERROR "Treat warnings as errors" OFF)
option(HASHROOT_TESTS "Build the C tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wvla -Wstrict-prototypes)
add_compile_options(-fstack-protector-strong)
if(HASHROOT_WERROR)
  add_compile_options(-Werror)
endif()
if(HASHROOT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(src)

# Hash-based verification: no heap and no threads.
add_library(hashroot_verify STATIC
  src/hash/hash.c
  src/hash/keccak.c
  src/hash/kernel.c
  src/hash/kernels/arm_sha2.c
  src/hash/kernels/avx2.c
  src/hash/kernels/avx2_sliced.c
  src/hash/kernels/avx512.c
  src/hash/kernels/avx512_half.c
  src/hash/kernels/cpu.c
  src/hash/kernels/sha_ni.c
  src/hash/lanes.c
  src/hash/rows.c
  src/hash/sha256.c
  src/hash/sha512.c
  src/hash/walk.c
  src/hss/hashes.c
  src/hss/lmots.c
  src/hss/params.c
  src/hss/verify.c
  src/slh_dsa/hashes.c
  src/slh_dsa/message.c
  src/slh_dsa/params.c
  src/slh_dsa/verify.c
  src/status.c
  src/tree/merkle.c
  src/tree/wots.c
  src/xmss/hashes.c
  src/xmss/params.c
  src/xmss/verify.c
)
# Tracking variables through the unrolled rounds takes the compiler longer than all the rest.
set_source_files_properties(
  src/hash/kernels/avx2.c src/hash/kernels/avx2_sliced.c
  src/hash/kernels/avx512.c src/hash/kernels/avx512_half.c
  PROPERTIES COMPILE_OPTIONS -g1)
target_include_directories(hashroot_verify PUBLIC include)

# Everything else in hashroot.h.
find_package(Threads REQUIRED)
add_library(hashroot_core STATIC
  src/hash/hmac.c
  src/hss/names.c
  src/hss/sign.c
  src/parallel.c
  src/slh_dsa/forest.c
  src/slh_dsa/secrets.c
  src/slh_dsa/sign.c
  src/stateful/cache.c
  src/stateful/hypertree.c
  src/stateful/key.c
  src/verify.c
  src/wipe.c
  src/xmss/names.c
  src/xmss/secrets.c
  src/xmss/sign.c
)
target_link_libraries(hashroot_core PUBLIC hashroot_verify PRIVATE Threads::Threads)

if(TARGET OQS::oqs)
  target_sources(hashroot_core PRIVATE src/lattice.c)
  target_compile_definitions(hashroot_core PRIVATE HR_HAVE_LIBOQS)
  target_link_libraries(hashroot_core PRIVATE OQS::oqs)
endif()

# hashroot_device.h, for the tests and the fuzzer. Devices build it with device/Makefile.
add_library(hashroot_device STATIC EXCLUDE_FROM_ALL
  src/pkix/attributes.c
  src/pkix/certificate.c
  src/pkix/cms.c
  src/pkix/crl.c
  src/pkix/der.c
  src/pkix/digest.c
  src/pkix/extension.c
  src/pkix/hash_based.c
  src/pkix/image.c
  src/pkix/job.c
  src/pkix/key.c
  src/pkix/name.c
  src/pkix/path.c
  src/pkix/signature.c
  src/pkix/signed.c
  src/pkix/verdict.c
)
target_link_libraries(hashroot_device PUBLIC hashroot_verify)

if(SKBUILD)
  Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI
    python/binding.c
    python/module.c
    python/stateful_key.c
  )
  target_link_libraries(_core PRIVATE hashroot_core)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS _core LIBRARY DESTINATION hashroot)
endif()

if(HASHROOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
