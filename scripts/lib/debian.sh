# shellcheck shell=bash disable=SC2154
# Debian packages: downloaded into the cache, which needs no root, or installed on the system.

# Prints the URL of the Debian archive that the system uses.
get_debian_mirror() {
  # shellcheck disable=SC2016 # apt-get expands the field
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' ||
    exit_with_error "the APT sources list no Debian archive"
}

# run_private_apt SUITE ARCHITECTURE ARGUMENT...: apt-get with package lists of its own. The system's are unchanged.
run_private_apt() {
  local suite=$1 state=$cache/apt/$1-$2 mirror
  has_command apt-get || exit_with_error "cannot download ${*:4} from Debian $suite: apt-get is not on PATH"
  local options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state/cache"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o APT::Sandbox::User=root -o Acquire::Retries=3)
  local signature='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
  mirror=$(get_debian_mirror)
  mkdir -p "$state"/{lists/partial,cache}
  printf '%s\n' {deb,deb-src}" $signature $mirror $suite main" >"$state/sources.list"
  run_quietly apt-get "${options[@]}" update
  run_quietly apt-get "${options[@]}" "${@:3}"
}

# unpack_packages DIRECTORY SUITE ARCHITECTURE PACKAGE...: the packages' files, without their dependencies or services.
unpack_packages() (
  mkdir -p "$1"
  cd "$1" || exit
  run_private_apt "$2" "$3" download "${@:4}"
  for archive in *.deb; do dpkg-deb --extract "$archive" .; done
  rm ./*.deb
  find . -type l -lname '/*' | while read -r link; do ln -sfn "$1$(readlink "$link")" "$link"; done
)

# unpack_source_packages DIRECTORY PACKAGE...: the sources of Debian 12, with its patches applied.
unpack_source_packages() (
  ensure_system_packages dpkg-source:dpkg-dev
  mkdir -p "$1"
  cd "$1" || exit
  run_private_apt bookworm all source "${@:2}"
)

run_as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# ensure_system_packages PROBE[:PACKAGE]...: installs each package whose probe, a command or a path pattern, is absent.
ensure_system_packages() {
  local entry probe missing=()
  for entry; do
    probe=${entry%:*}
    has_command "$probe" || compgen -G "/${probe#/}" >/dev/null || missing+=("${entry#*:}")
  done
  ((${#missing[@]})) || return 0
  has_command apt-get || exit_with_error "cannot install ${missing[*]}: apt-get is not on PATH"
  ((EUID == 0)) || has_command sudo || exit_with_error "cannot install ${missing[*]}: not root, and sudo is not on PATH"
  log_info "installing ${missing[*]}"
  run_quietly run_as_root apt-get update
  run_quietly run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}
