# shellcheck shell=bash disable=SC2154
# The libraries that the agent and the CLI link: Debian's sources, built as static, position-independent archives.
# Each has its own prefix, in the directory of the toolchain that built it.

library_flags="-g0 -DNDEBUG -ffunction-sections -fdata-sections"

# build_with_cmake PREFIX SOURCE_DIRECTORY CMAKE_ARGUMENT...
build_with_cmake() {
  run_quietly cmake -S "$2" -B "$1/build" -G Ninja "--toolchain=${1%/*}/toolchain.cmake" "--install-prefix=$1" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_{C,CXX}_FLAGS_RELEASE="-O2 $library_flags" "${@:3}"
  run_quietly cmake --build "$1/build" --parallel "$(nproc)" --target install
}

# Debian's source of zlib lacks a file that its CMake build needs.
build_zlib() {
  CFLAGS="-O2 -fPIC $library_flags" run_quietly "$2/configure" --static "--prefix=$1"
  run_quietly make install
}

build_libzstd() {
  build_with_cmake "$1" "$2/build/cmake" -DZSTD_{BUILD_PROGRAMS,BUILD_SHARED,LEGACY_SUPPORT,MULTITHREAD_SUPPORT}=OFF
}

build_libarchive() {
  build_with_cmake "$1" "$2" -DENABLE_{OPENSSL,LIBB2,LZ4,LZMA,BZip2,LIBXML2,EXPAT,PCREPOSIX,LIBGCC,CNG}=OFF \
    -DENABLE_{TAR,CPIO,CAT,XATTR,ACL,ICONV,TEST,WERROR}=OFF -DCMAKE_C_FLAGS_RELEASE="-Os $library_flags"
}

build_prometheus-cpp() {
  build_with_cmake "$@" -DENABLE_{PULL,PUSH,TESTING,COMPRESSION}=OFF -DUSE_THIRDPARTY_LIBRARIES=OFF \
    "-DCMAKE_CXX_FLAGS=-include cstdint"
}

build_protobuf() {
  build_with_cmake "$@" -Dprotobuf_{BUILD_TESTS,BUILD_PROTOC_BINARIES,WITH_ZLIB}=OFF
}

build_pcre2() {
  build_with_cmake "$@" -DPCRE2_{SUPPORT_JIT,STATIC_PIC}=ON -DPCRE2_BUILD_{PCRE2GREP,TESTS}=OFF \
    -DCMAKE_C_FLAGS_RELEASE="-Os $library_flags"
}

build_yaml-cpp() {
  build_with_cmake "$@" -DYAML_CPP_BUILD_{CONTRIB,TESTS,TOOLS}=OFF "-DCMAKE_CXX_FLAGS=-include cstdint" \
    -DCMAKE_CXX_FLAGS_RELEASE="-Os $library_flags"
}

# Without assembly, whose constructor probes the processor, and without whatever TLS 1.2, TLS 1.3 and PKCS#12 do not need.
build_openssl() {
  # shellcheck disable=SC2086 # several flags
  run_quietly "$2/Configure" linux-generic64 "--prefix=$1" --libdir=lib --openssldir=/etc/ssl -Os -fPIC $library_flags \
    no-{asm,async,atexit,autoload-config,dso,engine,makedepend,module,pinshared,secure-memory,shared,tests,ui-console} \
    no-{cmp,cms,comp,ct,dgram,dtls,nextprotoneg,ocsp,psk,rfc3779,srp,srtp,ssl-trace,ts} \
    no-{aria,bf,blake2,camellia,cast,cmac,dh,dsa,ec2m,gost,idea,md4,mdc2,ocb,rc4,rmd160,scrypt,seed,siphash,siv} \
    no-{sm2,sm3,sm4,whirlpool}
  run_quietly make -j "$(nproc)" install_dev
}

# Only Openwall's crypt_blowfish, which is in the public domain. Debian's other copy, in libxcrypt, is under the LGPL.
build_ruby-bcrypt() {
  mkdir "$1"/{include,lib}
  cp "$2/ext/mri/crypt_blowfish.h" "$1/include"
  # shellcheck disable=SC2086 # several flags
  run_quietly "$CC" -O2 -fPIC $library_flags -c "$2/ext/mri/crypt_blowfish.c"
  run_quietly "${AR:-ar}" rcs "$1/lib/libcrypt_blowfish.a" crypt_blowfish.o
}

build_googletest() { build_with_cmake "$@"; }

# install_library PREFIX NAME CACHE_KEY: calls build_NAME PREFIX SOURCE_DIRECTORY in an empty directory.
install_library() (
  mkdir -p "$1/build"
  cd "$1/build" || exit
  "build_$2" "$1" "$(compgen -G "$cache/sources/$2/*/")"
  rm -r "$1/build"
)

# ensure_libraries TARGET: a library is built again when its function changes.
ensure_libraries() {
  local name names=(zlib libzstd libarchive prometheus-cpp protobuf pcre2 yaml-cpp openssl ruby-bcrypt)
  [[ $1 != "$native_target" ]] || names+=(googletest)
  # shellcheck source=/dev/null
  . "$cache/toolchains/$1/environment.sh"
  for name in "${names[@]}"; do
    run_once "sources/$name" unpack_source_packages "$name"
    run_once "toolchains/$1/$name" install_library "$name" "$(declare -f "build_$name" | cksum)"
  done
}
