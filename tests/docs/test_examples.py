"""The quick pages, followed as written, and the runner's own failures."""

import pytest
from docs.following import BrokenExample, Reader
from docs.pages import ROOT, Page

QUICK = ["blocks", "decisions", "limits", "recipes"]
"""benchmarks/manual.py runs the others."""

pytestmark = pytest.mark.xdist_group("docs")


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("given"))


def page_of(folder, text):
    (folder / "page.md").write_text(text.replace("~", "```"))
    return Page(folder / "page.md")


@pytest.mark.parametrize("name", QUICK)
def test_a_quick_page_runs_as_written(name, reader, tmp_path):
    page = Page(ROOT / f"docs/{name}.md")
    assert page.runs
    reader.follow(page, tmp_path / "reader")


def test_blocks_share_their_folder_and_their_names(reader, tmp_path):
    text = (
        "<!-- file: a.yaml -->\n~yaml\nrows: 7\n~\n~sh\ncp a.yaml b.yaml\n~\n"
        "~python\ntext = open('b.yaml').read()\n~\n~python\nprint('first\\n' + text)\n~\n"
        "<!-- printed -->\n~text\nrows:   1,200\n~\n"
    )
    reader.follow(page_of(tmp_path, text), tmp_path / "reader")
    assert "rows: 7" in reader.log.getvalue()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("~sh\nbayesrtl predict nowhere today.csv -o a.csv\ntrue\n~", "md:1: exit status 2"),
        ("~sh\nfalse | cat\n~", "md:1: exit status 1"),
        ("~sh\necho $PORT\n~", "unbound variable"),
        ("~sh\ntrue\n~\n~python\nprint(rows)\n~", "(?s)md:4: .*NameError"),
        ("~python\nraise SystemExit(1)\n~", "SystemExit"),
        ("~sh\necho 3 passed\n~\n<!-- printed -->\n~text\n3 failed\n~", "no line like '0 failed'"),
        ("~sh\necho a; echo b\n~\n<!-- printed -->\n~text\nb\na\n~", "no line like 'a'"),
        ("<!-- in another terminal -->\n~sh\ntrue\n~", "printed no port"),
    ],
)
def test_a_broken_example_fails(text, message, reader, tmp_path):
    with pytest.raises(BrokenExample, match=message):
        reader.follow(page_of(tmp_path, text), tmp_path / "reader")


@pytest.mark.parametrize(
    "text",
    [
        "~\nbayesrtl train\n~",
        "~bash\nbayesrtl train\n~",
        "Indented:\n\n    bayesrtl train\n",
        "~yaml\nseed: 1\n~",
        "<!-- not run -->\n~sh\nfalse\n~",
        "<!-- skip -->\n~sh\nfalse\n~",
        "<!-- printed -->\n\nProse.\n\n~text\na\n~",
    ],
)
def test_a_block_cannot_go_unaccounted_for(text, tmp_path):
    with pytest.raises(ValueError, match=r"page\.md:\d"):
        [block.role for block in page_of(tmp_path, text).blocks]


def test_a_benchmark_excuses_no_other_command(tmp_path):
    script = "python benchmarks/kills.py"
    text = f"~sh\n{script}  # slow\n~\n~sh\n{script}\nls\n~\n~sh\n{script} && ls\n~"
    assert [block.role for block in page_of(tmp_path, text).blocks] == ["benchmark", "run", "run"]


def test_unused_files_and_broken_links_are_found(tmp_path):
    text = (
        "# The `map`, again\n# The `map`, again\n"
        "[a](#the-map-again-1) [b](page.md#the-map) ![c](none.png) [d](https://example.org)\n\n"
        "<!-- file: a.yaml -->\n~yaml\nseed: 1\n~\n~sh\ncat b.yaml\n~"
    )
    page = page_of(tmp_path, text)
    assert page.broken_links(Page) == ["page.md#the-map", "none.png"]
    assert page.unused_files() == ["page.md:6"]
