"""The README and docs/*.md, parsed: their blocks, code spans, links and anchors.

docs/examples.md says how a block is marked.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
NAMES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]

_COMMENT = re.compile(r"<!-- (.+?)(?:: (.+?))? -->\s*", re.DOTALL)
_BENCHMARK = re.compile(r"\S*python benchmarks/\S+\.py\b[^;&|]*")
_MARKS = ("file", "not run", "printed", "in another terminal")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    mark: str = ""
    detail: str = ""

    @property
    def commands(self):
        """Each line of a shell block, as words."""
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [words for line in lines if (words := shlex.split(line, comments=True))]

    @property
    def role(self):
        """How it is accounted for. Raises `ValueError` for a block that would go unchecked."""
        if self.mark in ("file", "not run") and not self.detail:
            raise ValueError(f"{self.place}: `{self.mark}` needs more after a colon")
        if self.mark:
            return self.mark
        if self.commands and all(_BENCHMARK.fullmatch(" ".join(k)) for k in self.commands):
            return "benchmark"
        if self.language in ("sh", "python"):
            return "run"
        if self.language == "text":
            return "text"
        raise ValueError(f"{self.place}: give this block a language that runs, or a mark")


class Page:
    def __init__(self, path):
        self.path, self.text = Path(path), Path(path).read_text()
        self.blocks, self.given, self.spans, self.links, self.anchors = [], [], [], [], set()
        tokens, mark = MarkdownIt().enable("table").parse(self.text), ()
        for before, token in zip([None, *tokens], tokens, strict=False):
            place = f"{self.path.name}:{token.map[0] + 1 if token.map else ''}"
            if token.type in ("fence", "code_block"):
                self.blocks.append(Block(place, token.info, token.content, *mark))
                mark = ()
            elif mark:
                raise ValueError(f"{place}: a block must follow `{mark[0]}`")
            elif token.type == "html_block":
                mark = self._comment(place, token.content)
            elif token.type == "inline":
                self._inline(token.children, heading=before.type == "heading_open")

    def _comment(self, place, text):
        found = _COMMENT.fullmatch(text)
        word, detail = found.groups("") if found else (text, "")
        if word == "given":
            self.given += detail.split()
            return ()
        if word not in _MARKS:
            raise ValueError(f"{place}: unknown mark {word!r}")
        return word, " ".join(detail.split())

    def _inline(self, children, *, heading):
        self.spans += [k.content for k in children if k.type == "code_inline"]
        self.links += [k.attrs[a] for k in children for a in ("href", "src") if a in k.attrs]
        if heading:  # as GitHub makes them
            title = "".join(k.content for k in children).lower()
            anchor = re.sub(r"[^\w\- ]", "", title).replace(" ", "-")
            repeats = (f"{anchor}-{k}" if k else anchor for k in range(len(self.anchors) + 1))
            self.anchors.add(next(k for k in repeats if k not in self.anchors))

    @property
    def runs(self):
        return any(block.role in ("run", "in another terminal") for block in self.blocks)

    def unused_files(self):
        """Blocks that are saved to a file which no later block that runs names."""
        return [
            block.place
            for at, block in enumerate(self.blocks)
            if block.role == "file"
            and not any(
                re.search(
                    rf"\b({re.escape(block.detail)}|from {Path(block.detail).stem})\b", k.text
                )
                for k in self.blocks[at + 1 :]
                if k.role in ("run", "file")
            )
        ]

    def broken_links(self, read):
        """`read` gives the `Page` of a path."""
        broken = []
        for link in self.links:
            file, _, anchor = link.partition("#")
            target = (self.path.parent / file).resolve() if file else self.path
            if "://" not in link and not (
                target.exists() and (not anchor or anchor in read(target).anchors)
            ):
                broken.append(link)
        return broken
