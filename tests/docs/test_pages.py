"""What every page says exists: checked with no example run."""

import ast
import pkgutil
import re
from functools import cache

import pytest
import typer.main
from docs.following import GIVEN
from docs.pages import NAMES, ROOT, Page

from bayesrtl.cli.main import app

read = cache(Page)
every_page = pytest.mark.parametrize("page", [read(ROOT / name) for name in NAMES], ids=NAMES)

_OPTION = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
_NAME = re.compile(r"(?:bayesrtl\.)?((?:golden|training|rtl_gen|sim|boards|cli)(?:\.\w+)+)")
_PATH = re.compile(r"(golden|training|rtl_gen|sim|boards|cli|tests|benchmarks|examples)/[\w/.]*")
_NOT_NAMES = {"sim.py", "golden.py", "training.kl_weight"}  # a user's files, and a recipe's key


@cache
def commands():
    """Each command's words, and its options."""

    def walk(command, words):
        if not hasattr(command, "commands"):
            options = (k for each in command.params for k in each.opts + each.secondary_opts)
            yield words, {option for option in options if option.startswith("-")}
        for name, below in getattr(command, "commands", {}).items():
            yield from walk(below, (*words, name))

    return dict(walk(typer.main.get_command(app), ()))


@cache
def script_options(script):
    """The strings in a benchmark, and in the modules of benchmarks/ that it imports."""
    nodes = list(ast.walk(ast.parse(script.read_text())))
    found = {k.value for k in nodes if isinstance(k, ast.Constant) and isinstance(k.value, str)}
    if "BooleanOptionalAction" in script.read_text():
        found |= {f"--no{k[1:]}" for k in found if k.startswith("--")}
    for name in (f"{k.module}.py" for k in nodes if isinstance(k, ast.ImportFrom)):
        paths = [*script.parent.glob(name), *ROOT.glob(f"benchmarks/*/{name}")]
        found |= script_options(paths[0]) if paths else set()
    return found


def unknown(line):
    """What a command line names that does not exist."""
    words, options = line.split(), set(_OPTION.findall(line)) - {"--help"}
    if script := re.search(r"python ((?:benchmarks|examples)/\S+)", line):
        path = ROOT / script[1]
        return options - script_options(path) if path.is_file() else {script[1]}
    named = words[1:] if words[0] == "bayesrtl" else words
    for command, known in commands().items():
        if tuple(named[: len(command)]) == command:
            return options - known
    if words[0] == "bayesrtl" and named and named[0].islower():
        group = [known for command, known in commands().items() if command[0] == named[0]]
        whole = named[1:] and named[1].islower()
        return {line} if whole or not group else options.difference(*group)
    if line.startswith("--"):
        return options - every_option()
    return set()


@cache
def every_option():
    scripts = map(script_options, ROOT.glob("benchmarks/**/*.py"))
    return set().union(*commands().values(), *scripts)


@every_page
def test_every_block_is_accounted_for(page):
    roles = [block.role for block in page.blocks]
    assert not page.unused_files()
    assert set(page.given) <= set(GIVEN)
    for before, role in zip([None, *roles], roles, strict=False):
        assert role != "printed" or before in ("run", "in another terminal")


def test_the_blocks_that_are_not_run_are_those_listed():
    skipped = [k for name in NAMES for k in read(ROOT / name).blocks if k.mark == "not run"]
    listed = read(ROOT / "docs/examples.md").text.partition("## Not run")[2]
    assert len(skipped) == listed.count("\n| `")


@every_page
def test_links_and_anchors_resolve(page):
    assert not page.broken_links(read)


def test_the_readme_links_to_every_page():
    assert set(NAMES[1:]) <= set(read(ROOT / "README.md").links)


@every_page
def test_commands_and_options_exist(page):
    lines = [" ".join(words) for block in page.blocks for words in block.commands]
    assert not {name for line in lines + page.spans for name in unknown(line)}


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("bayesrtl generate out --board basys3.yaml", set()),
        ("bayesrtl generate out --flash", {"--flash"}),
        ("verify --flash", {"--flash"}),
        ("--flush 3", {"--flush"}),
        ("bayesrtl board wipe out", {"bayesrtl board wipe out"}),
        ("bayesrtl wipe", {"bayesrtl wipe"}),
        ("python benchmarks/manual.py --work here --play", {"--play"}),
        ("python benchmarks/absent.py", {"benchmarks/absent.py"}),
    ],
)
def test_a_wrong_command_is_noticed(line, missing):
    assert unknown(line) == missing


@every_page
def test_python_names_and_source_paths_exist(page):
    names = [name[1] for span in page.spans if (name := _NAME.match(span))]
    for block in (k for k in page.blocks if k.language == "python"):
        for node in ast.walk(ast.parse(block.text)):
            if isinstance(node, ast.ImportFrom):
                names += [k[1] for a in node.names if (k := _NAME.match(f"{node.module}.{a.name}"))]
            elif isinstance(node, ast.Attribute) and (name := _NAME.match(ast.unparse(node))):
                names.append(name[1])
    for name in set(names) - _NOT_NAMES:
        pkgutil.resolve_name(f"bayesrtl.{name}")
    assert not [span for span in page.spans if _PATH.fullmatch(span) and not (ROOT / span).exists()]


@pytest.mark.parametrize("command", commands(), ids=" ".join)
def test_each_option_is_on_a_page_that_its_command_links_to(command):
    index = read(ROOT / "docs/commands.md")
    words = "core BLOCK" if command[0] == "core" else " ".join(command)
    rows = re.findall(rf"^\| (?:`[^|]*)?`{words}[ `].*", index.text, re.MULTILINE)
    assert rows
    linked = [read(ROOT / "docs" / name) for name in re.findall(r"\]\(([\w-]+\.md)", "".join(rows))]
    missing = commands()[command] - set(_OPTION.findall("".join(k.text for k in [index, *linked])))
    defaults = {"--examples", "--simulate", "--check"}  # the pages give their `--no-` forms
    assert not missing - defaults


def test_each_figure_of_the_readme_stands_on_a_page_with_its_script():
    section = read(ROOT / "README.md").text.partition("## Figures")[2].partition("\n## ")[0]
    pages = "".join(read(ROOT / name).text for name in re.findall(r"\((docs/[\w-]+\.md)", section))
    figures = re.compile(r"(?<![\w.,])\d+(?:[,.]\d+)*")
    assert not set(figures.findall(section)) - set(figures.findall(pages))
    for paragraph in section.strip().split("\n\n")[1:]:
        scripts = re.findall(r"\(benchmarks/(?:\w+/)?(\w+\.py)\)", paragraph)
        assert scripts and all(script in pages for script in scripts), paragraph
