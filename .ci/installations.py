"""Installs CiteSift outside the checkout, as users would, and runs a small review with each.

Both go on the newest supported Python that is here: first the wheel, and then, in its place, the
git URL, which installs what is committed.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.site import Site, wait_until  # noqa: E402

TIMEOUT_SECONDS = 900  # for one installation step


def run_uv(*arguments: str | Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "uv", "--quiet", *arguments],
        check=True,
        cwd=ROOT,
        timeout=TIMEOUT_SECONDS,
    )


def find_newest_python() -> str:
    pyenv = sorted(Path.home().glob(".pyenv/versions/3.13*/bin/python"))
    return str(pyenv[-1]) if pyenv else shutil.which("python3.13") or sys.executable


def run_small_review(site: Site) -> None:
    client = site.start().create_administrator()
    review_url = client.post("/reviews/example/").url.removesuffix("imports/")
    citation_id = wait_until(lambda: client.get_next_citation(review_url))
    for verdict in ("include", "exclude"):
        citation_id = client.post_decision(review_url, citation_id, verdict)
    wait_until(lambda: "learnt from 1 include and 1 exclude" in client.get(review_url).text)
    assert len(client.get(f"{review_url}citations.csv").text.split("\r\n")) == 302
    pages = client.get(review_url).text + client.get(f"{review_url}screen/abstract/").text
    assets = {*re.findall(r'"(/static/[^"]+)"', pages), "/static/study/study.css"}
    assert {"/static/css/site.css", "/static/plotly/plotly.min.js"} <= assets
    for asset in assets:
        client.get(asset).raise_for_status()


def check_installation(package: str | Path, environment: Path, site_directory: Path) -> None:
    python = environment / "bin" / "python"
    run_uv("pip", "install", "--python", python, "--reinstall-package", "citesift", package)
    site_directory.mkdir()
    subprocess.run(
        [python, "-c", "import imblearn, citesift.ml.oversampling.words"],
        cwd=site_directory,
        check=True,
        timeout=TIMEOUT_SECONDS,
    )
    site = Site(site_directory, command=[environment / "bin" / "citesift"])
    try:
        run_small_review(site)
    finally:
        site.kill()
    print(f"Works when installed from {package}")


with tempfile.TemporaryDirectory() as name:
    temporary_directory = Path(name)
    run_uv("build", "--wheel", "--out-dir", temporary_directory)
    environment = temporary_directory / "venv"
    run_uv("venv", "--python", find_newest_python(), environment)
    wheel_path = next(temporary_directory.glob("*.whl"))
    check_installation(wheel_path, environment, temporary_directory / "from-wheel")
    check_installation(f"git+{ROOT.as_uri()}", environment, temporary_directory / "from-git")
