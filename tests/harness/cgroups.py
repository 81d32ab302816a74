"""Container limits as fixture files, so that no test modifies the host's cgroups."""

from collections.abc import Mapping
from pathlib import Path


def write_fake_cgroup(root: Path, files: Mapping[str, object], pid: int | None = None) -> dict[str, str]:
    """Writes cgroup v2 `files`, such as {"memory.max": 2**29}, and returns the environment that selects `root`.

    The cgroup applies to each process with that environment, and to `pid`. Another call updates values atomically.
    """
    contents: dict[str, object] = {
        "proc/self/cgroup": "0::/",
        f"proc/{pid or 'self'}/cgroup": "0::/",
        "proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        "proc/meminfo": Path("/proc/meminfo").read_text(),
        **{f"sys/fs/cgroup/{name}": value for name, value in files.items()},
    }
    for name, value in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "staged").write_text(f"{value}\n")
        (root / "staged").replace(root / name)
    return {"JVMWATCH_SYSTEM_ROOT": str(root)}
