# shellcheck shell=bash disable=SC2154
# Language runtimes. Each is the system's if that has the required version, and otherwise comes from conda-forge.

# install_python_packages DIRECTORY VERSION CACHE_KEY
install_python_packages() {
  local interpreter=python$2
  if ! "$interpreter" -c 'import ensurepip' 2>/dev/null; then
    run_once "python-$2" install_conda_packages "python=$2"
    interpreter=$cache/python-$2/bin/python
  fi
  run_quietly "$interpreter" -m venv "$1"
  run_quietly "$1/bin/pip" install -r requirements.txt
}

ensure_python() {
  run_once python install_python_packages "$(<.python-version)" "$(cksum <requirements.txt)"
}

ensure_go() {
  has_command go || run_once go install_conda_packages go-nocgo
}

ensure_maven() {
  ensure_jdks 25
  export JAVA_HOME=$cache/jdks/25/home
  has_command mvn || run_once maven install_conda_packages maven
}

# Only Debian unstable packages JDK 26 and 27. They need its glibc, so their programs are pointed at a private copy.
unpack_unstable_jdk() {
  local directory=$1 libraries=$1/usr/lib/$native_target path
  ensure_system_packages patchelf
  unpack_packages "$directory" sid "$debian_architecture" "openjdk-$2"-{jre,jdk}-headless libc6 libgcc-s1 libstdc++6 zlib1g
  ln -s "usr/lib/jvm/java-$2-openjdk-$debian_architecture" "$directory/home"
  for path in "$directory"/home/{bin/*,lib/jspawnhelper}; do
    patchelf --set-interpreter "$libraries"/ld-linux-*.so.* "$path"
    # shellcheck disable=SC2016 # $ORIGIN is expanded by the dynamic linker
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib:'"$libraries" "$path"
    # A library with a RUNPATH ignores the program's RPATH, and would load the system's copies of these.
    patchelf --add-needed libm.so.6 --add-needed libstdc++.so.6 "$path"
  done
}

# install_jdk DIRECTORY VERSION: DIRECTORY/home becomes its JAVA_HOME.
install_jdk() {
  local javac
  if (($2 > 25)); then
    unpack_unstable_jdk "$@"
    return
  fi
  if [[ $(javac -version 2>&1) =~ javac\ $2(\.|$) ]]; then
    mkdir -p "$1"
    javac=$(command -v javac)
  else
    install_conda_packages "$1" "openjdk=$2"
    javac=$1/bin/javac
  fi
  javac=$(realpath "$javac")
  ln -s "${javac%/bin/javac}" "$1/home"
}

ensure_jdks() {
  local version
  for version; do run_once "jdks/$version" install_jdk "$version"; done
}
