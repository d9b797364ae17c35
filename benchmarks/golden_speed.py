"""Golden's passes a second against bayesian-torch's, with fresh weights for each input.

    python benchmarks/golden_speed.py MODEL_FOLDER IMAGES_FILE

Both run on one thread. Needs `make benchmark-setup`.
"""

import resource
import sys
import time

from threadpoolctl import threadpool_limits

from bayesrtl import golden, training

SAMPLES = 10
PEER_INPUTS = 500


def golden_rate(model, raw):
    start = time.process_time()
    golden.GoldenBackend(model).predict(raw, samples=SAMPLES)
    return len(raw) * SAMPLES / (time.process_time() - start)


def peer_rate(model, raw):
    import torch
    from bayesian_torch.layers import LinearReparameterization

    torch.set_num_threads(1)
    layers = [LinearReparameterization(*layer.mu.shape) for layer in model.posterior]
    rows = torch.as_tensor(model.preprocessing.normalize(raw), dtype=torch.float32)
    start = time.process_time()
    with torch.inference_mode():
        for x in rows.repeat_interleave(SAMPLES, 0).split(1):
            for layer in layers[:-1]:
                x = layer(x, return_kl=False).relu()
            layers[-1](x, return_kl=False)
    return len(raw) * SAMPLES / (time.process_time() - start)


def main(folder, images):
    model, raw = golden.load_model(folder), training.read_inputs(images)
    with threadpool_limits(1):
        ours = golden_rate(model, raw)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # before torch loads
        peer = peer_rate(model, raw[:PEER_INPUTS])
    print(f"golden: {ours:,.0f} passes a second over {len(raw):,} inputs, in {megabytes:.0f} MB")
    print(f"bayesian-torch: {peer:,.0f} passes a second")
    print(f"ratio: {ours / peer:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
