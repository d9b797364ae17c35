"""Every example of the README and docs/, run as written. The tests run only the quick pages.

python benchmarks/manual.py [tutorial boards ...] [--work out/manual]

A page that has passed is not run again until it, examples/ or bayesrtl changes. Its folder, and
`printed.txt` in it, stay under --work.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from tables import row, table

from bayesrtl import golden
from bayesrtl.golden.cache import digest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from docs.following import BrokenExample, Reader
from docs.pages import NAMES, ROOT, Page

ROLES = ("run", "in another terminal", "file", "printed")


def sources_digest():
    folders = Path(golden.__file__).parents[1], ROOT / "examples"
    paths = [path for folder in folders for path in folder.rglob("*.*") if path.is_file()]
    return digest({str(k): k.read_bytes() for k in paths if "__pycache__" not in k.parts})


def follow(reader, page, folder, sources):
    """The processor seconds that it took, now or when it passed before."""
    blocks = [(k.role, k.detail, k.text) for k in page.blocks if k.role in ROLES]
    passed = folder / f"passed-{digest({}, sources, page.given, blocks)}"
    if not passed.exists():
        shutil.rmtree(folder, ignore_errors=True)
        began = sum(os.times()[:4])
        try:
            reader.follow(page, folder)
        finally:
            (folder / "printed.txt").write_text(reader.log.getvalue())
        passed.write_text(f"{sum(os.times()[:4]) - began:.0f}")
    return passed.read_text()


def main():
    pages = {Path(name).stem: Page(ROOT / name) for name in NAMES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help=", ".join(pages))
    parser.add_argument("--work", type=Path, default=Path("out/manual"))
    options = parser.parse_args()
    if unknown := set(options.pages) - set(pages):
        parser.error(f"no such page: {', '.join(unknown)}")
    sources, failed = sources_digest(), False
    reader = Reader(options.work / "given" / sources)

    table("Page", "Blocks run or checked", "Processor seconds")
    for name in options.pages or [name for name, page in pages.items() if page.runs]:
        try:
            seconds = follow(reader, pages[name], options.work / "pages" / name, sources)
        except BrokenExample as error:
            seconds, failed = "FAILED", True
            print(error, file=sys.stderr)
        row(name, sum(block.role in ROLES for block in pages[name].blocks), seconds)
    table("Not run", "Why")
    for block in (k for page in pages.values() for k in page.blocks if k.mark == "not run"):
        row(block.place, block.detail)
    return failed


if __name__ == "__main__":
    sys.exit(main())
