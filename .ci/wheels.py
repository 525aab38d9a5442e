"""Checks that installing CiteSift compiles nothing, on each supported platform and Python.

pip takes the newest release even if it has no wheel. So this resolves the requirements freely, and
then requires a wheel of each chosen release.
"""

import subprocess
import sys
from pathlib import Path

REQUIREMENTS_PATH = Path(__file__).resolve().parents[1] / "requirements.txt"
ALL_VERSIONS = ("3.11", "3.12", "3.13")
PYTHON_VERSIONS_BY_PLATFORM = {
    "x86_64-manylinux_2_28": ALL_VERSIONS,
    "aarch64-manylinux_2_28": ALL_VERSIONS,
    "x86_64-apple-darwin": ALL_VERSIONS,
    "aarch64-apple-darwin": ALL_VERSIONS,
    "x86_64-pc-windows-msvc": ALL_VERSIONS,
    # numba has no wheel here for 3.11, nor statsmodels for 3.11 and 3.12.
    "aarch64-pc-windows-msvc": ("3.13",),
}
TIMEOUT_SECONDS = 600


def resolve_requirements(requirements: str, *options: str) -> str:
    command = [sys.executable, "-m", "uv", "pip", "compile", "--python", sys.executable]
    return subprocess.run(
        [*command, "--no-python-downloads", *options, "-"],
        input=requirements,
        capture_output=True,
        text=True,
        check=True,
        timeout=TIMEOUT_SECONDS,
    ).stdout


failures = []
for platform, python_versions in PYTHON_VERSIONS_BY_PLATFORM.items():
    for python_version in python_versions:
        target = ["--python-platform", platform, "--python-version", python_version]
        try:
            pinned_requirements = resolve_requirements(REQUIREMENTS_PATH.read_text(), *target)
            resolve_requirements(pinned_requirements, *target, "--offline", "--only-binary=:all:")
        except subprocess.CalledProcessError as error:
            failures.append(f"{platform}, Python {python_version}:\n{error.stderr}")
if failures:
    sys.exit("\n".join(failures))
print(f"Every requirement has a wheel on {', '.join(PYTHON_VERSIONS_BY_PLATFORM)}")
