"""The commands that use a saved model."""

from typing import Annotated

import typer

from . import options as o
from .groups import grouped
from .summary_options import Abstaining, Counting

app = typer.Typer()


@app.command()
def export(folder: o.Folder, format: o.Format = "mem", json: o.Json = False) -> None:
    """Write the weight memories and their manifest to DIR/mem."""
    from . import inference
    from .session import Session

    with Session(json) as session:
        session.show(inference.export(folder, format))


@app.command()
@grouped
def predict(
    folder: o.Folder,
    inputs: o.Inputs,
    out: o.OutTable,
    counting: Counting,
    abstaining: Abstaining,
    backend: o.BackendName = "golden",
    seed: o.NoiseSeed = 0,
    port: o.Port = None,
    baud: o.LinkBaud = None,
    encoder: o.MovedEncoder = None,
    encoding: o.Encoding = None,
    json: o.Json = False,
) -> None:
    """Write predictions with their uncertainty."""
    from . import deciding, inference
    from .session import Session

    with Session(json) as session:
        with inference.open_backend(backend, folder, port, baud, session.progress) as opened:
            options = deciding.sampling(folder, opened.model, counting, abstaining)
            options |= {"seed": seed, "encoder": encoder, "encoding": encoding}
            result = inference.predict(
                opened, backend, inputs, out, options, session.progress, list_rows=json
            )
            session.show(result)


@app.command()
@grouped
def threshold(
    folder: o.Folder,
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="Labelled rows that were not trained on. Or the recipe or the data that the "
            "model was trained from, for its validation rows.",
        ),
    ],
    error: Annotated[
        list[float],
        typer.Option(
            metavar="X",
            help="The wanted share of wrong answers, such as 0.01. For a regression, the wanted "
            "RMSE, once for each target.",
        ),
    ],
    counting: Counting,
    assurance: Annotated[
        float, typer.Option(help="The chance with which new rows stay within the error.")
    ] = 0.9,
    data: o.Data = None,
    encoder: o.MovedEncoder = None,
    encoding: o.Encoding = None,
    json: o.Json = False,
) -> None:
    """Pick the threshold at which to abstain, for a wanted error among the answers."""
    from . import deciding
    from .session import Session

    with Session(json) as session:
        options = {"assurance": assurance, "data": data, "encoder": encoder, "encoding": encoding}
        session.show(deciding.threshold(folder, source, error, counting, options, session.progress))
