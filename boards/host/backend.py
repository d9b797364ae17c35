"""`predict` on a board."""

from contextlib import AbstractContextManager
from pathlib import Path

from ...golden import InputError, Rule, load_model
from ...golden.aliases import Ints
from ...golden.backends import ExactBackend
from ...golden.network import check_run
from ...rtl_gen.system.description import Description, LoadImage
from .board import Board
from .channel import TIMEOUT
from .suiting import suited


class BoardBackend(ExactBackend, AbstractContextManager["BoardBackend"]):
    """The model in `folder`, on a board that holds it: bit for bit what `GoldenBackend` gives.

    A board that holds anything else raises `InputError`, and one that stays silent for `timeout`
    seconds `CheckError`. The port stays open until `close`, or the end of a `with` block.
    """

    def __init__(
        self,
        folder: Path | str,
        port: str | None = None,
        *,
        baud: int | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        super().__init__(load_model(folder))
        self._image = LoadImage.of(self.model.network)
        self.board = Board(folder, port, baud=baud, timeout=timeout)
        try:
            if self.board.description != Description.of(self.model.network):
                suited(self.model, self.board.description)
                raise InputError(
                    "the board's bitstream has other lanes than this model: "
                    "`bayesrtl board load` maps the model onto them"
                )
            self.board.require(self._image)
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.board.close()

    def _frames(self, x: Ints, rule: Rule | None, *, samples: int, seed: int, first: int) -> Ints:
        return self.run(x, rule, samples=samples, seed=seed, first=first)

    def run(
        self, x: Ints, rule: Rule | None = None, *, samples: int = 10, seed: int = 0, first: int = 0
    ) -> Ints:
        """`Network.frames` of quantized inputs, on the board."""
        network = self.model.network
        network.check_input(x)
        check_run(len(x), samples, seed, first)
        return self.board.run(
            self._image, network, x, rule, samples=samples, seed=seed, first=first
        )
