"""The commands that use a saved model."""

import typer

from . import options as o

app = typer.Typer()


@app.command()
def export(folder: o.Folder, format: o.Format = "mem", json: o.Json = False) -> None:
    """Write the weight memories and their manifest to DIR/mem."""
    from . import inference
    from .session import Session

    with Session(json) as session:
        session.show(inference.export(folder, format))


@app.command()
def predict(
    folder: o.Folder,
    inputs: o.Inputs,
    out: o.OutTable,
    backend: o.BackendName = "golden",
    samples: o.Samples = 10,
    seed: o.NoiseSeed = 0,
    port: o.Port = None,
    baud: o.LinkBaud = None,
    encoder: o.MovedEncoder = None,
    encoding: o.Encoding = None,
    json: o.Json = False,
) -> None:
    """Write predictions with their uncertainty."""
    from . import inference
    from .session import Session

    with Session(json) as session:
        with inference.open_backend(backend, folder, port, baud, session.progress) as opened:
            options = {"samples": samples, "seed": seed, "encoder": encoder, "encoding": encoding}
            result = inference.predict(
                opened, backend, inputs, out, options, session.progress, list_rows=json
            )
            session.show(result)
