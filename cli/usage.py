"""Under `--json`, a mistake in the command line itself is a JSON object too."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperGroup


class JsonUsage(TyperGroup):
    _as_json = False

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Typer has no public name for the class of its usage errors.
            if self._as_json and (message := getattr(error, "format_message", None)):
                print(json.dumps({"error": message()}))
            raise

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._as_json = "--json" in args
        with self._reporting():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with self._reporting():
            return super().invoke(ctx)
