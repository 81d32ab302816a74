# shellcheck shell=bash
# Paths, logging and installers that every script shares. Each installer does nothing when its result exists.
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export JVMWATCH_CACHE=${JVMWATCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/jvmwatch}
cache=$JVMWATCH_CACHE
# Programs that the scripts installed rank first: they were installed because the system had no suitable version.
PATH=$cache/python/bin:$cache/cmake/bin:$cache/maven/bin:$cache/go/bin:$PATH
cd "$root"

log_info() { printf '==> %s\n' "$*" >&2; }

exit_with_error() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null; }

# Prints the command's output only if it fails.
run_quietly() {
  local output
  output=$("$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  exit_with_error "command failed: $*"
}

# run_once NAME FUNCTION ARGUMENT...: calls FUNCTION $cache/NAME ARGUMENT..., unless that call has already completed.
run_once() {
  local name=$1 directory=$cache/$1
  shift
  is_complete() { [[ -f $directory/.complete && $(<"$directory/.complete") == "$*" ]]; }
  is_complete "$@" && return
  mkdir -p "${directory%/*}"
  (
    flock 9
    is_complete "$@" && exit
    log_info "installing $name in $cache"
    rm -rf "$directory"
    "$1" "$directory" "${@:2}"
    echo "$*" >"$directory/.complete"
  ) 9>"$directory.lock"
}

# install_conda_packages DIRECTORY SPECIFICATION...
install_conda_packages() {
  has_command micromamba || exit_with_error "cannot install ${*:2} from conda-forge: micromamba is not on PATH"
  run_quietly micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

. scripts/lib/debian.sh
. scripts/lib/runtimes.sh
. scripts/lib/libraries.sh
. scripts/lib/toolchain.sh
. scripts/lib/test_dependencies.sh
