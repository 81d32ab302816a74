# shellcheck shell=bash disable=SC2154
# The compiler for each target.

native_target=$(uname -m)-linux-gnu
case $native_target in
  x86_64-*) conda_platform=linux-64 debian_architecture=amd64 ;;
  aarch64-*) conda_platform=linux-aarch64 debian_architecture=arm64 ;;
  *) exit_with_error "unsupported processor $(uname -m); expected x86_64 or aarch64" ;;
esac

ensure_cmake() {
  [[ $(cmake --version 2>/dev/null) == "cmake version 4."[4-9]* ]] || run_once cmake install_conda_packages cmake=4.4
  ensure_system_packages ninja:ninja-build make perl ccache
}

# Header-only libraries and protoc. They stay out of /usr/include, whose other headers belong to the system's libc.
install_build_packages() {
  unpack_packages "$1" bookworm "$debian_architecture" "${@:2}"
  # shellcheck disable=SC2016 # expanded by the wrapper
  printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$1/usr/lib/$native_target" "$1/usr/bin/protoc" >"$1/protoc"
  chmod +x "$1/protoc"
}

# Unlike a distribution's, this GCC has a libstdc++.a that links against glibc 2.17.
install_gcc() {
  install_conda_packages "$1" "gxx_impl_$conda_platform=$2" "sysroot_$conda_platform=2.17"
  # Its specs add the cache to the RPATH of every binary.
  sed -i 's/%{!static:-rpath [^}]*}//' "$1"/lib/gcc/*/*/specs
}

# configure_gcc DIRECTORY
configure_gcc() {
  local triple=${native_target/-linux/-conda-linux}
  cat >"$1/toolchain.cmake" <<END
set(CMAKE_C_COMPILER $cache/gcc/bin/$triple-gcc)
set(CMAKE_CXX_COMPILER $cache/gcc/bin/$triple-g++)
set(CMAKE_SYSROOT $cache/gcc/$triple/sysroot)
END
  echo "export CC=$cache/gcc/bin/$triple-gcc" >"$1/environment.sh"
}

install_zig() {
  run_quietly python -m venv "$1"
  run_quietly "$1/bin/pip" install "ziglang==$2"
  ln -s "$1"/lib/python*/site-packages/ziglang/zig "$1/bin"
}

# Zig's Clang cross-compiles for musl and for other processors, for which conda-forge has no GCC 16.
# configure_zig DIRECTORY TARGET
configure_zig() {
  local tool flags
  for tool in cc c++ ar ranlib; do
    flags=
    [[ $tool != c* ]] || flags="-target ${2/%-gnu/-gnu.2.17} -fno-sanitize=undefined"
    printf '#!/bin/sh\nexport ZIG_GLOBAL_CACHE_DIR="%s" ZIG_LOCAL_CACHE_DIR="%s"\nexec "%s" %s %s "$@"\n' \
      "$cache/zig-cache" "$cache/zig-cache" "$cache/zig/bin/zig" "$tool" "$flags" >"$1/$tool"
    chmod +x "$1/$tool"
  done
  cat >"$1/toolchain.cmake" <<END
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${2%%-*})
set(CMAKE_C_COMPILER $1/cc)
set(CMAKE_CXX_COMPILER $1/c++)
set(CMAKE_AR $1/ar)
set(CMAKE_RANLIB $1/ranlib)
set(CMAKE_OBJCOPY $(command -v llvm-objcopy-22))
END
  echo "export CC=$1/cc AR=$1/ar RANLIB=$1/ranlib" >"$1/environment.sh"
}

# install_compiler DIRECTORY TARGET CONFIGURE_FUNCTION CACHE_KEY
install_compiler() {
  mkdir -p "$1"
  "$3" "$1" "$2"
  cat >>"$1/toolchain.cmake" <<END
file(GLOB CMAKE_PREFIX_PATH $1/*/lib)
list(TRANSFORM CMAKE_PREFIX_PATH REPLACE "/lib$" "")
list(APPEND CMAKE_PREFIX_PATH $cache/build-packages/usr $cache/build-packages/usr/lib/$native_target/cmake)
set(PROTOC $cache/build-packages/protoc)
set(JVMWATCH_CACHE $cache)
set(JAVA_HOME $cache/jdks/25/home)
END
}

# Writes $cache/toolchains/TARGET/toolchain.cmake.
ensure_toolchain() {
  local target=${1:-$native_target} gcc_version=16.2.0 zig_version=0.17.1
  [[ $target =~ ^(x86_64|aarch64)-linux-(gnu|musl)$ ]] ||
    exit_with_error "unknown target $target; expected {x86_64,aarch64}-linux-{gnu,musl}"
  ensure_cmake
  ensure_jdks 25
  run_once build-packages install_build_packages libboost1.81-dev libcli11-dev libjs-chart.js protobuf-compiler \
    libprotoc32 libprotobuf32
  if [[ $target == "$native_target" ]]; then
    run_once gcc install_gcc "$gcc_version"
    run_once "toolchains/$target" install_compiler "$target" configure_gcc "$gcc_version"
  else
    ensure_python
    ensure_system_packages llvm-objcopy-22:llvm-22
    run_once zig install_zig "$zig_version"
    run_once "toolchains/$target" install_compiler "$target" configure_zig "$zig_version"
  fi
  (ensure_libraries "$target")
}

# build_preset PRESET [BUILD_ARGUMENT...]
build_preset() {
  ensure_toolchain "$native_target"
  run_quietly cmake --preset "$1"
  cmake --build --preset "$1" --parallel "$(nproc)" "${@:2}"
}
