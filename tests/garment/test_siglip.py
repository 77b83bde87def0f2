"""SigLIP as Muslin runs it, against transformers. These tests need its download."""

import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
from PIL import Image

import muslin
from muslin.demo.figure import dressed_figure
from muslin.garment.describe import default_choice, load_descriptor, siglip
from muslin.garment.describe.views import Seen
from muslin.garment.describe.with_siglip import WithSiglip
from muslin.pictures import write_picture


@pytest.fixture(scope="module")
def folder():
    try:
        return siglip.download()
    except siglip.Unavailable as cause:
        pytest.skip(str(cause))


@pytest.mark.slow
def test_both_towers_give_what_transformers_gives(folder):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    source = {"pretrained_model_name_or_path": siglip.REPOSITORY, "revision": siglip.REVISION}
    ours, picture, words = load_descriptor("siglip").siglip, dressed_figure(), "A striped top, with jeans!"
    tokens = transformers.SiglipTokenizer.from_pretrained(**source)([words], padding="max_length").input_ids
    assert ours.text_input(words).tolist() == tokens
    pixels = np.array(Image.fromarray(picture).resize((224, 224), Image.Resampling.BICUBIC), np.float32)
    with torch.inference_mode():
        theirs = transformers.SiglipModel.from_pretrained(**source)(
            input_ids=torch.tensor(tokens),
            pixel_values=torch.tensor(pixels / 127.5 - 1).permute(2, 0, 1)[None],
        )
    assert ours.embed_picture(picture) @ theirs.image_embeds[0].numpy() > 0.985
    assert ours.embed_text(words) @ theirs.text_embeds[0].numpy() > 0.985


def test_no_two_neighbouring_codes_can_saturate_a_16_bit_sum():
    weight = np.random.default_rng(0).uniform(-1, 1, (64, 96)).astype(np.float32)
    made = siglip._quantise("layer", weight, np.ones(96, np.float32))
    codes = made["layer.codes"].astype(int)
    assert 255 * np.abs(codes[::2] + codes[1::2]).max() < 2**15 and np.abs(codes).max() <= 127
    restored = (made["layer.smoothing"][:, None] * codes * made["layer.steps"]).T
    assert np.abs(restored - weight).max() < 0.01


@pytest.mark.slow
def test_the_shop_tutorial_runs_and_words_find_what_they_name(folder, tmp_path, run_examples, monkeypatch):
    monkeypatch.delenv("MUSLIN_DESCRIPTOR")
    page = "docs/tutorial-shop.md"
    table = (Path(__file__).parents[2] / page).read_text("utf-8").partition("```csv\n")[2].partition("```")[0]
    (tmp_path / "export.csv").write_text(table)
    write_picture("photo.jpg", dressed_figure())
    for name, piece in zip(("tee", "jeans"), muslin.flatten_outfit("photo.jpg", (384, 512)), strict=True):
        write_picture(f"pictures/{name}.jpg", piece.picture)
    run_examples(page)
    with muslin.Library("shop") as shop:
        assert [shop.search(text=words)[0].name for words in ("trousers", "a t-shirt")] == ["jeans", "tee"]
        assert [found.matches[0].name for found in shop.find("photo.jpg", garment="all")] == ["tee", "jeans"]
        assert shop.search("photo.jpg", text="trousers", garment="bottom")[0].name == "jeans"
        assert [match.close for match in shop.search("photo.jpg", garment="bottom")] == [True, False]
        assert not any(match.close for match in shop.search(skimage.data.coffee()))


@pytest.mark.parametrize(
    ("best", "close"),
    [
        ([0.3, 0.2, 0.18, 0.17, 0.17, 0.16], True),
        ([0.5, 0.48, 0.47, 0.45, 0.45, 0.44], False),  # Many look alike, and none stands out.
        ([0.2, 0.0], False),  # It leads only because the library is small.
        ([0.7] * 6, True),  # One product is listed many times.
    ],
)
def test_a_match_is_close_where_it_stands_out_from_the_next_products(best, close):
    assert (best[0] >= WithSiglip(SimpleNamespace(fingerprint="")).close_score(best)) == close


def test_a_crop_joins_the_photo_only_where_the_photo_is_plainly_about_that_garment():
    photo, looked_at = np.zeros((100, 80, 3), np.uint8), []
    encoder = SimpleNamespace(
        fingerprint="", embed_picture=lambda rgb: looked_at.append(len(rgb)) or np.ones(768)
    )
    mask = np.pad(np.ones((40, 40), bool), ((30, 30), (20, 20)))
    for is_subject, is_main, heights in ((True, True, [100, 45]), (False, True, [100]), (False, False, [45])):
        looked_at.clear()
        WithSiglip(encoder).describe_garment(
            photo, Seen("top", "shirt", True, is_subject, mask, None, None), is_main
        )
        assert looked_at == heights


def test_a_new_library_takes_the_built_in_descriptor_where_siglip_cannot_be_had(
    monkeypatch, caplog, tmp_path
):
    monkeypatch.delenv("MUSLIN_DESCRIPTOR")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(siglip, "download", siglip.download.__wrapped__)
    with caplog.at_level("INFO", "muslin"):
        assert default_choice() == "built-in"
    assert "cannot be downloaded" in caplog.text


def test_a_folder_that_does_not_hold_siglip_gets_a_message(tmp_path):
    with pytest.raises(muslin.UsageError, match=r"has no model\.safetensors"):
        load_descriptor(str(tmp_path))
    for name in ("model.safetensors", "spiece.model"):
        (tmp_path / name).write_text("cut off")
    with pytest.raises(muslin.UsageError, match="cut off"):
        load_descriptor(str(tmp_path))


def test_a_download_asks_the_hub_for_the_files_and_tells_it_nothing_more(tmp_path):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

        do_HEAD = do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        environment = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        script = "from muslin.garment.describe.siglip import download; download()"
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        hub.shutdown()
    assert "SigLIP cannot be downloaded" in done.stderr and asked
    assert all(siglip.REPOSITORY in path and "torch" not in agent for path, agent in asked)
