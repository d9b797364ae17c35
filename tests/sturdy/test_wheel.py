import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_module_and_data_file_and_nothing_else(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = set()
    for folder in settings["tool"]["setuptools"]["package-dir"].values():
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
        files = (path for path in (tmp_path / folder).rglob("*") if path.is_file())
        wanted |= {f"bayesrtl/{path.relative_to(tmp_path)}" for path in files}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(*tmp_path.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
