"""Runs clang-tidy on the given files, except those that already passed with the same inputs."""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
CACHE_DIRECTORY = Path(os.environ["JVMWATCH_CACHE"])
STAMP_DIRECTORY = CACHE_DIRECTORY / "clang-tidy-22"
# Not on the include path of the directories that use no library.
LIBRARY_INCLUDE_DIRECTORY = CACHE_DIRECTORY / f"toolchains/{os.uname().machine}-linux-gnu/protobuf/include"
# Parsing these takes two thirds of the time for a typical file.
LIBRARY_HEADERS = ["algorithm", "chrono", "expected", "filesystem", "functional", "map", "mutex", "ranges", "thread"]
LIBRARY_HEADERS += [
    f"google/protobuf/{name}.h" for name in ("extension_set", "generated_message_util", "map_field_lite")
]

precompile_lock = threading.Lock()


def get_compile_command(entry: dict[str, str]) -> list[str]:
    """Returns the compiler and its flags, without the input and output files."""
    command = shlex.split(entry["command"])
    return command[: command.index("-o")]


def compute_fingerprint(entry: dict[str, str]) -> str:
    """Covers the checks, the flags, the file, and every project or generated header that it includes."""
    command = get_compile_command(entry)
    # -MM would skip the generated headers, which are on the system path; -nostdinc with -MG skips the system's own.
    rule = subprocess.run([*command, "-M", "-MG", "-nostdinc", entry["file"]], capture_output=True, text=True).stdout
    inputs = [ROOT / ".clang-tidy", *(Path(word) for word in rule.split() if word.startswith(str(ROOT)))]
    digest = hashlib.sha256(" ".join(command).replace(str(ROOT), "").encode())
    for path in [Path(entry["file"]), *inputs]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def get_precompiled_header(entry: dict[str, str], directory: Path) -> Path:
    """Builds one precompiled header for each set of code generation flags, which Clang requires to match."""
    compiler, *flags = get_compile_command(entry)
    is_unit_test = entry["file"].endswith("_test.cpp")
    name = "".join(flag for flag in flags if flag.startswith(("-O", "-f", "-pthread"))) + str(is_unit_test)
    header, output = directory / f"{name}.h", directory / f"{name}.pch"
    with precompile_lock:
        if not output.exists():
            names = [*LIBRARY_HEADERS, *(["gmock/gmock.h"] if is_unit_test else [])]
            header.write_text("".join(f"#include <{name}>\n" for name in names))
            gcc_directory = subprocess.check_output([compiler, "-print-file-name="], text=True).strip()
            triple = subprocess.check_output([compiler, "-dumpmachine"], text=True).strip()
            toolchain = [f"--target={triple}", f"--gcc-install-dir={gcc_directory}", "-fpch-instantiate-templates"]
            flags += ["-isystem", str(LIBRARY_INCLUDE_DIRECTORY)]
            subprocess.run(["clang++-22", *toolchain, *flags, "-xc++-header", header, "-o", output], check=True)
    return output


def check_file(temporary_directory: Path, entry: dict[str, str]) -> bool:
    stamp = STAMP_DIRECTORY / compute_fingerprint(entry)
    if stamp.exists():
        return True
    arguments = ["-include-pch", get_precompiled_header(entry, temporary_directory)]
    command = ["clang-tidy-22", "--quiet", "-p", "build", *(f"--extra-arg={argument}" for argument in arguments)]
    result = subprocess.run([*command, entry["file"]], capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    STAMP_DIRECTORY.mkdir(exist_ok=True)
    entries = {entry["file"]: entry for entry in json.loads(Path("build/compile_commands.json").read_text())}
    files = [str(ROOT / name) for name in sys.argv[1:]]
    if unknown_files := [file for file in files if file not in entries]:
        print(f"not in build/compile_commands.json (run scripts/build first): {' '.join(unknown_files)}")
        return 1
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = list(pool.map(functools.partial(check_file, Path(directory)), (entries[file] for file in files)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
