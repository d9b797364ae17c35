"""Following a page as a reader would: its blocks as written and in order, in a fresh folder."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
import traceback
from contextlib import ExitStack, chdir, redirect_stdout, suppress
from pathlib import Path

from docs.pages import ROOT

from bayesrtl.boards.tools import ICARUS

_FIXED = "bayesrtl train examples/fixed_formats.yaml --data ."
GIVEN = {
    "out": f"{_FIXED} -o out",
    "retrained": f"{_FIXED} --seed 1 -o retrained",
    "out/digits": "bayesrtl train digits -o out/digits && bayesrtl generate out/digits",
}
"""The folders that a page may take from the pages before it, and how each is made."""

_SHELL = ("bash", "-euo", "pipefail", "-c")
_NUMBER = re.compile(r"\d([,.]?\d|e[-+]\d)*")


class BrokenExample(Exception):
    pass


def _shapes(text):
    """Its lines without their figures, which differ from one processor to the next."""
    return [" ".join(_NUMBER.sub("0", line).split()) for line in text.splitlines() if line.strip()]


def _unprinted(shown, printed):
    """The first line of the excerpt `shown` that `printed` does not have in its turn."""
    lines = iter(_shapes(printed))
    return next((line for line in _shapes(shown) if line not in lines), None)


class Reader:
    """Keeps the sample files and the given folders in `store`, so that each is made once."""

    def __init__(self, store):
        self.store = Path(store).resolve()
        programs = Path(sys.executable).parent, Path(ICARUS.require()).parent, os.environ["PATH"]
        self.env = os.environ | {"PATH": os.pathsep.join(map(str, programs))}
        self.env.pop("PORT", None)
        self.log = io.StringIO()

    def follow(self, page, folder):
        """Raises `BrokenExample` if a block fails or prints otherwise. `log` has the output."""
        folder, self.log = Path(folder).resolve(), io.StringIO()
        writes_them = any("sample_files.py" in block.text for block in page.blocks)
        self._furnish(folder, page.given, samples=not writes_them)
        names, env, printed = {"__name__": "__main__"}, dict(self.env), ""
        faults = []
        with ExitStack() as terminals:
            for block in page.blocks:
                try:
                    match block.role, block.language:
                        case "file", _:
                            (folder / block.detail).write_text(block.text)
                        case "run", "sh":
                            printed = self._shell(block.text, folder, env)
                        case "run", "python":
                            printed = self._python(block, folder, names)
                        case "in another terminal", _:
                            printed, env["PORT"] = self._serve(block.text, folder, terminals)
                        case "printed", _ if line := _unprinted(block.text, printed):
                            faults.append(f"{block.place}: no line like {line!r} in\n{printed}")
                except BrokenExample as error:
                    faults.append(f"{block.place}: {error}")
                    break
        if faults:
            raise BrokenExample("\n".join(faults))

    def _furnish(self, folder, given=(), *, samples=True):
        folder.mkdir(parents=True)
        (folder / "examples").symlink_to(ROOT / "examples")
        if samples:
            made = self._made("samples", "python examples/sample_files.py")
            for path in filter(Path.is_file, made.iterdir()):
                shutil.copy(path, folder)
        for name in given:
            shutil.copytree(self._made(name, GIVEN[name]) / name, folder / name)

    def _made(self, name, command):
        folder = self.store / name.replace("/", "-")
        if not folder.exists():
            shutil.rmtree(unfinished := self.store / "unfinished" / name, ignore_errors=True)
            self._furnish(unfinished, samples=name != "samples")
            self._shell(command, unfinished, self.env)
            unfinished.rename(folder)
        return folder

    def _shell(self, text, folder, env):
        done = subprocess.run([*_SHELL, text], cwd=folder, env=env, capture_output=True, text=True)
        self.log.write(f"$ {text.strip()}\n{done.stdout}\n")
        if done.returncode:
            raise BrokenExample(f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    def _python(self, block, folder, names):
        with chdir(folder), redirect_stdout(io.StringIO()) as output:
            try:
                exec(compile(block.text, block.place, "exec"), names)
            except (Exception, SystemExit):
                raise BrokenExample(traceback.format_exc()) from None
        self.log.write(f">>> {block.place}\n{output.getvalue()}\n")
        return output.getvalue()

    def _serve(self, text, folder, terminals):
        """Start a virtual board, which runs to the page's end. Gives its message and its port."""
        server = terminals.enter_context(
            subprocess.Popen(
                [*_SHELL, text],
                cwd=folder,
                env=self.env,
                stdout=subprocess.PIPE,
                text=True,
                process_group=0,
            )
        )
        terminals.callback(_stop, server)
        message = server.stdout.readline()
        self.log.write(f"$ {text.strip()}\n{message}\n")
        if not (port := re.search(r"--port (\S+)", message)):
            raise BrokenExample(f"it printed no port: {message!r}")
        return message, port[1]


def _stop(server):
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGTERM)
