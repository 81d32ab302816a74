"""The files that scripts/package and scripts/image write."""

import platform
import subprocess
from pathlib import Path

from harness.paths import BUILD

PACKAGES = BUILD / "packages"
IMAGE = PACKAGES / "jvmwatch-image.tar"
NATIVE_TARGET = f"{platform.machine()}-linux-gnu"


def extract_tarball(directory: Path, target: str = NATIVE_TARGET) -> Path:
    (tarball,) = PACKAGES.glob(f"jvmwatch-*-{target}.tar.gz")
    directory.mkdir(parents=True)
    subprocess.run(["tar", "-xf", tarball, "-C", directory, "--strip-components=1"], check=True)
    return directory
