"""Against sentence-transformers itself, on a tiny BERT with random weights."""

import csv
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from bayesrtl import golden, training
from bayesrtl.cli import inference
from bayesrtl.golden import InputError
from bayesrtl.training import embed, encoder, open_encoder
from bayesrtl.training.encoder_graph import Graph
from bayesrtl.training.encoder_original import Original, _Unpadded

pytestmark = pytest.mark.xdist_group("encoder")  # importing transformers takes seconds

TOPICS = {
    "weather": ["rain", "sun", "wind", "snow"],
    "music": ["song", "play", "band", "tune"],
    "food": ["eat", "soup", "bread", "rice"],
}
WORDS = ["the", "a", "now", *(word for words in TOPICS.values() for word in words)]


def save_bert(folder, seed=0):
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    BertTokenizer({token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 24, "intermediate_size": 8, "max_position_embeddings": 16}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        config = BertConfig(vocab_size=20, num_hidden_layers=1, num_attention_heads=1, **sizes)
        model = BertModel(config).eval()
    model.save_pretrained(folder)
    return model


@pytest.fixture
def bert(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESRTL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "bert", save_bert(tmp_path / "bert")


def graphs(tmp_path):
    return list(tmp_path.glob("cache/encoders/*/graph.onnx"))


def test_a_plain_model_is_mean_pooled_whatever_shares_its_batch(bert, tmp_path):
    folder, model = bert
    got = embed(["rain  now", "play the song now", "", "rain now"], open_encoder(folder))
    with torch.no_grad():
        expected = model(torch.tensor([[2, 8, 7, 3]])).last_hidden_state[0].mean(0).numpy()
    np.testing.assert_allclose(got[0], expected, atol=2e-3)
    assert np.array_equal(got[0], got[3]) and np.isfinite(got).all() and graphs(tmp_path)


def test_a_text_is_embedded_once_and_the_cache_holds_no_text(bert, monkeypatch):
    opened = open_encoder(bert[0])
    first, asked, vectors = embed(["rain", "soup"], opened), [], Graph.vectors
    monkeypatch.setattr(Graph, "vectors", lambda s, t: asked.extend(t) or vectors(s, t))
    assert np.array_equal(embed(["soup", "band", "rain", "band"], opened)[[2, 0]], first)
    assert asked == ["band"]
    (cache,) = bert[0].parent.glob("cache/embeddings/*")
    assert b"soup" not in cache.read_bytes() and cache.parent.stat().st_mode & 0o077 == 0


def test_the_end_of_a_long_text_counts_and_an_enormous_one_is_refused(bert):
    opened, start, end = open_encoder(bert[0]), "rain " * 12, "soup " * 12
    whole, first, second = embed([start + end, start, end], opened)
    mean = first + second
    assert whole @ mean / np.linalg.norm(whole) / np.linalg.norm(mean) > 0.9999
    with pytest.raises(InputError, match="may have 100,000"):
        embed(["a" * 100_001], opened)


def test_other_weights_or_no_model_are_refused(bert, tmp_path):
    opened = open_encoder(bert[0])
    save_bert(bert[0], seed=1)
    with pytest.raises(InputError, match="not the encoder that the model was trained with"):
        embed(["rain"], opened)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="cannot load the encoder"):
        open_encoder(tmp_path / "empty")
    with pytest.raises(InputError, match="give its folder with --encoder"):
        open_encoder(tmp_path / "gone")


def test_a_changed_tokenizer_gives_new_embeddings_even_with_the_old_file_times(bert):
    opened, file = open_encoder(bert[0]), bert[0] / "tokenizer.json"
    before, times = embed(["rain", "soup"], opened), file.stat()
    file.write_text(
        file.read_text().replace("rain", "@").replace("soup", "rain").replace("@", "soup")
    )
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert np.array_equal(embed(["soup", "rain"], opened), before)
    assert not np.array_equal(*before)
    (graph,) = graphs(bert[0].parent)
    assert graph.parents[1].stat().st_mode & 0o077 == 0


def test_a_download_is_watched_and_the_hub_is_not_asked_again(bert, tmp_path, monkeypatch):
    repo = tmp_path / "hub" / "models--some--encoder"
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(repo.parent))
    for seed in range(2):
        save_bert(repo / "snapshots" / (str(seed) * 40), seed)
    (main := repo / "refs" / "main").parent.mkdir()
    main.write_text("0" * 40)
    loads, load = [], Original.__init__

    def download(self, name):
        loads.append(name)
        load(self, str(repo / "snapshots" / main.read_text()))
        self.name = name

    monkeypatch.setattr(Original, "__init__", download)
    opened = open_encoder("some/encoder")
    assert embed(["rain"], opened).any() and len(loads) == 1
    main.write_text("1" * 40)
    with pytest.raises(InputError, match="not the encoder that the model was trained with"):
        embed(["rain"], opened)


def test_an_encoder_whose_graph_would_differ_is_run_as_it_is(bert, tmp_path, monkeypatch):
    vectors = Graph.vectors
    monkeypatch.setattr(Graph, "vectors", lambda self, texts: vectors(self, texts) * 1.001)
    opened = open_encoder(bert[0])
    expected = Original(str(bert[0])).encode(["rain now"]).astype(np.float16)
    assert np.array_equal(embed(["rain now"], opened), expected) and not graphs(tmp_path)
    with pytest.raises(InputError, match="has no ONNX form"):
        training.save_encoder(opened, tmp_path / "saved")


def test_a_failed_export_prints_nothing_and_a_full_disk_is_not_remembered(
    bert, tmp_path, monkeypatch, capfd
):
    with monkeypatch.context() as patch:
        # No ONNX operator does this.
        patch.setattr(_Unpadded, "forward", lambda self, tokens: torch.lgamma(tokens.float()))
        assert not Original(str(bert[0])).convert(tmp_path)
        assert capfd.readouterr().out == ""
        patch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=100))
        with pytest.raises(OSError, match="No space left"):
            open_encoder(bert[0])
    assert embed(["rain"], open_encoder(bert[0])).any() and graphs(tmp_path)


def test_a_gpu_gets_only_large_jobs(bert, monkeypatch):
    monkeypatch.setattr(Original, "accelerated", True)
    monkeypatch.setattr(encoder, "_WORTH_A_GPU", 10)
    opened, asked, vectors = open_encoder(bert[0]), [], Original.vectors
    monkeypatch.setattr(Original, "vectors", lambda s, t: asked.extend(t) or vectors(s, t))
    for texts in (["rain"], ["rain", "play the song"]):
        embed(texts, opened)
    assert asked == ["play the song"]


def test_a_damaged_graph_is_named_and_a_deleted_one_made_again(bert, tmp_path):
    opened, (graph,) = open_encoder(bert[0]), graphs(tmp_path)
    graph.write_bytes(b"half")
    encoder._loaded.cache_clear()
    with pytest.raises(InputError, match=f"{graph.parent}: .*Delete that folder"):
        embed(["rain"], opened)
    shutil.rmtree(graph.parent)
    assert embed(["rain"], opened).any()


def predict_without_torch(tmp_path, *arguments):
    blocked = "dict.fromkeys(['torch', 'transformers', 'huggingface_hub'])"
    code = f"import sys; sys.modules |= {blocked}; from bayesrtl.cli.main import run; run()"
    command = [sys.executable, "-c", code, "predict", "out", "new.txt", "-o", "p.csv", *arguments]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)}, check=True)
    return [line.partition(",")[0] for line in (tmp_path / "p.csv").read_text().split()[1:]]


def write_texts(path, counts):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        table = csv.writer(file)
        table.writerow(["text", "label"])
        for topic, count in counts.items():
            for row in range(count):
                words = [*rng.choice(TOPICS[topic], 5), rng.choice(WORDS[:3])]
                table.writerow([" ".join(words), topic if row % 5 else f" {topic.upper()}"])
    return path


def test_text_to_a_head_to_a_new_class_with_an_encoder_that_moves(bert, tmp_path):
    data = write_texts(tmp_path / "old.csv", {"weather": 100, "music": 15})
    model = training.train(training.load_recipe(data, encoder=bert[0], head="ge3"))
    assert (model.classes, len(model.network.layers)) == (("music", "weather"), 1)
    golden.save_model(model, tmp_path / "out")
    texts = [" ".join([*words, words[0], "now"]) for words in TOPICS.values()]
    (tmp_path / "new.txt").write_text("\n".join(texts[:2]))
    assert predict_without_torch(tmp_path) == ["weather", "music"]
    moved = shutil.move(bert[0], tmp_path / "moved")
    new = write_texts(tmp_path / "new.csv", {"food": 20})
    added = training.add_class(tmp_path / "out", new, encoder=moved)
    assert training.predict(added.model, texts, encoder=moved).labels == list(TOPICS)
    assert len(graphs(tmp_path)) == 1

    shutil.move(moved, bert[0])
    for _ in range(2):
        inference.export(tmp_path / "out", "encoder")
    with pytest.raises(InputError, match="bayesrtl did not write it"):
        training.save_encoder(model.encoder, bert[0])
    for folder in (bert[0], tmp_path / "cache"):
        shutil.rmtree(folder)
    assert predict_without_torch(tmp_path, "--encoder", "out/encoder") == ["weather", "music"]
    assert not list(tmp_path.rglob("deviceid"))  # of ONNX Runtime's telemetry
