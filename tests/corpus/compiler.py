"""Resolves a case's dependencies and compiles it. Both results are cached by the hash of their inputs."""

import hashlib
import subprocess
import tempfile
from pathlib import Path

from corpus.case import CORPUS_DIRECTORY, Case
from harness.jdks import get_jdk
from harness.paths import CACHE

CACHE_DIRECTORY = CACHE / "corpus"
SUPPORT_DIRECTORY = CORPUS_DIRECTORY / "support"
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"
BUILD_TIMEOUT_SECONDS = 900


def compute_hash(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def run_tool(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, timeout=BUILD_TIMEOUT_SECONDS)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {result.returncode}: {(result.stdout + result.stderr)[:1500]}")


def format_pom(dependencies: list[str]) -> str:
    template = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    elements = "".join(f"<dependency>{template.format(*item.split(':'))}</dependency>" for item in dependencies)
    header = "<modelVersion>4.0.0</modelVersion>" + template.format("jvmwatch", "corpus", "0")
    return f"<project>{header}<dependencies>{elements}</dependencies></project>"


def resolve_jars(dependencies: list[str]) -> list[Path]:
    if not dependencies:
        return []
    classpath_file = CACHE_DIRECTORY / f"{compute_hash(dependencies)}.classpath"

    def read_jars() -> list[Path]:
        return [Path(entry) for entry in classpath_file.read_text().split(":")]

    if not (classpath_file.exists() and all(jar.exists() for jar in read_jars())):
        with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory:
            pom_file, output_file = Path(directory, "pom.xml"), Path(directory, "classpath")
            pom_file.write_text(format_pom(dependencies))
            goal = f"{DEPENDENCY_PLUGIN}:build-classpath"
            run_tool("mvn", "-B", "-q", "-f", pom_file, goal, f"-Dmdep.outputFile={output_file}")
            output_file.replace(classpath_file)
    return read_jars()


def compile_case(case: Case) -> list[Path]:
    """Returns the class path of `case`. It includes only the support classes that the case refers to."""
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    jars = resolve_jars(case.dependencies)
    sources = sorted(case.directory.glob("*.java"))
    texts = [path.read_text() for path in [*sources, *sorted(SUPPORT_DIRECTORY.rglob("*.java"))]]
    classes_directory = CACHE_DIRECTORY / f"{case.name}-{compute_hash(case.jdk, jars, texts)}"
    if not classes_directory.exists():
        with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory:
            output_directory = Path(directory, "classes")
            output_directory.mkdir()
            classpath = ":".join(map(str, [output_directory, *jars]))
            javac = [get_jdk(case.jdk).get_tool("javac"), "-J-XX:TieredStopAtLevel=1", "-g", "-parameters"]
            options = ["-proc:none", "-cp", classpath, "-sourcepath", str(SUPPORT_DIRECTORY)]
            run_tool(*javac, *options, "-d", output_directory, *sources)
            output_directory.rename(classes_directory)
    return [classes_directory, *jars]
