"""Models on a processor with AVX2 and no VNNI, where 8-bit products can saturate. QEMU emulates one."""

import pickle
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from muslin.demo import run_demo
from muslin.model import Card, Model
from muslin.training.export import Export, export_model
from muslin.training.rewrite.integers import compute_in_integers

QEMU = shutil.which("qemu-x86_64")
pytestmark = pytest.mark.skipif(
    not QEMU or platform.machine() != "x86_64", reason="it needs qemu-user on x86"
)

REPLAY = """
import pickle, sys
from muslin.model import Model
runs = pickle.load(sys.stdin.buffer)
pickle.dump([Model(path).run(**inputs) for path, inputs in runs], sys.stdout.buffer)
"""


def on_avx2(runs):
    """The outputs of each (model file, inputs)."""
    command = [QEMU, "-cpu", "Haswell", sys.executable, "-c", REPLAY]
    done = subprocess.run(command, input=pickle.dumps(runs), capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


@pytest.mark.slow
def test_the_integer_product_does_not_saturate(tmp_path):
    layer = torch.nn.Conv2d(128, 8, 3, padding=1).requires_grad_(False)
    layer.weight.fill_(0.01)  # The largest 8-bit weight meets the largest activation everywhere.
    maps = torch.ones(1, 128, 4, 4)
    path = export_model(Export(layer, {"x": maps}, ("y",), Card("test")), tmp_path / "a.onnx", "int8").path
    model = onnx.load(path)
    compute_in_integers(model.graph)
    onnx.save(model, path)
    [outputs] = on_avx2([(path, {"x": maps.numpy()})])
    np.testing.assert_allclose(outputs["y"], layer(maps), atol=1e-3)


@pytest.mark.slow
def test_the_shipped_models_give_what_they_give_here(tmp_path, monkeypatch):
    if "vnni" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no VNNI to compare with")
    runs, run = {}, Model.run

    def recorded(model, **inputs):
        outputs = run(model, **inputs)
        runs.setdefault(model.path, (inputs, {name: values.copy() for name, values in outputs.items()}))
        return outputs

    monkeypatch.setattr(Model, "run", recorded)
    run_demo(tmp_path)
    assert len(runs) >= 2
    emulated = on_avx2([(path, inputs) for path, (inputs, _) in runs.items()])
    for (path, (_, wanted)), outputs in zip(runs.items(), emulated, strict=True):
        for name, values in wanted.items():
            # Rounding activations to 8 bits magnifies the last digits of floats, so a few percent may differ.
            error = np.linalg.norm(outputs[name].astype(float) - values)
            assert error <= 0.05 * np.linalg.norm(values.astype(float)), f"{path.name}: {name}"
