# shellcheck shell=bash disable=SC2154
# The linters, and the servers and libraries that tests and benchmarks run against.

# Clang 22 is among Debian 12's security updates. Installed systems and images list those; a debootstrap root does not.
ensure_security_updates() {
  if ! has_command clang-tidy-22 && has_command apt-get && ! grep -rqs -e -security /etc/apt/sources.list{,.d}; then
    log_info "adding Debian's security updates in /etc/apt/sources.list.d/security.list"
    echo "deb $(get_debian_mirror | sed 's|/$|-security|') bookworm-security main" |
      run_as_root tee /etc/apt/sources.list.d/security.list >/dev/null
  fi
}

ensure_linters() {
  ensure_python
  ensure_go
  run_once biome install_conda_packages biome=2.4.10
  ensure_security_updates
  ensure_system_packages clang++-22:clang-22 clang-format-22 clang-tidy-22 shellcheck checkstyle
}

# download_jars DIRECTORY GROUP:ARTIFACT:VERSION...: with their dependencies.
download_jars() {
  local directory=$1 coordinate group artifact version
  ensure_maven
  mkdir -p "$directory"
  {
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>jvmwatch</groupId>'
    echo '<artifactId>jars</artifactId><version>0</version><dependencies>'
    for coordinate in "${@:2}"; do
      IFS=: read -r group artifact version <<<"$coordinate"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
    done
    echo '</dependencies></project>'
  } >"$directory/pom.xml"
  run_quietly mvn -B -f "$directory/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
    "-DoutputDirectory=$directory" -Dmdep.stripVersion
}

# ensure_jars LIST_FILE: downloads the artifacts on each line into jars/NAME.
ensure_jars() {
  local fields
  while read -r -u 3 -a fields; do
    [[ ${fields[0]-#} == \#* ]] || run_once "jars/${fields[0]}" download_jars "${fields[@]:1}"
  done 3<"$1"
}

# build_go_program DIRECTORY MODULE@VERSION PACKAGE [FLAG...]: builds DIRECTORY/program.
build_go_program() {
  mkdir -p "$1"
  run_quietly go -C "$1" mod init program
  run_quietly go -C "$1" get "$2"
  # Without optimization and debug information it builds in far less time.
  run_quietly env CGO_ENABLED=0 go -C "$1" build -mod=mod -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    -o program "${@:4}" "$3"
}

# build_otlp_receiver DIRECTORY MODULE@VERSION CACHE_KEY
build_otlp_receiver() {
  mkdir -p "$1"
  cp test-apps/ops/otlp_receiver.go "$1"
  build_go_program "$1" "$2" .
}

ensure_test_dependencies() {
  ensure_python
  ensure_go
  ensure_jdks 25
  ensure_system_packages /usr/share/tomcat10/lib:tomcat10-common '/usr/lib*/*/libjemalloc.so.2:libjemalloc2' \
    '/usr/lib*/*/libtcmalloc_minimal.so.4:libtcmalloc-minimal4' \
    '/usr/share/fonts/*/dejavu:fonts-dejavu-core' chromium-headless-shell fish openssl readelf:binutils \
    unshare:util-linux wrk zsh
  # Unpacked, because installing the package would start a server.
  run_once prometheus unpack_packages bookworm "$debian_architecture" prometheus
  ensure_jars tests/jars.txt
  ensure_jars bench/jars.txt
}

ensure_matrix_dependencies() {
  local prometheus=github.com/prometheus/prometheus
  ensure_test_dependencies
  ensure_jdks 8 11 17 21 26 27
  run_once otlp_receiver build_otlp_receiver go.opentelemetry.io/collector/receiver/otlpreceiver@v1.73.0 \
    "$(cksum <test-apps/ops/otlp_receiver.go)"
  run_once prometheus_3 build_go_program "$prometheus@v0.317.0" "$prometheus/cmd/prometheus" -tags remove_all_sd
}

install_crate() {
  has_command cargo || exit_with_error "cannot install $2 from crates.io: cargo is not on PATH"
  run_quietly cargo install --locked --root "$1" "$2"
}

# ensure_benchmark_dependencies NAME
ensure_benchmark_dependencies() {
  ensure_test_dependencies
  ensure_jdks 21
  case $1 in
    heap | heap_speed) run_once hprof-analyzer install_crate hprof-analyzer@0.3.2 ;;
    gc_logs) ensure_jdks 11 ;;
    share) ensure_system_packages perf:linux-perf ;;
  esac
}
