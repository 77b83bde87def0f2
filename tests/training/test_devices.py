"""Training and running on the machine's best device. `make gpu` runs these where that is a GPU."""

import numpy as np
import pytest
import torch

import muslin
from muslin.model import Model
from muslin.training.export import read_weights
from muslin.training.processes import join_processes

SMALL = {"size": "32x32", "generator.width": 4, "generator.depth": 3, "discriminator.width": 2, "jitter": 0}
LEARNS = SMALL | {"optimizer.learning_rate": 0.005, "losses.adversarial.weight": 0.01, "schedule": "constant"}

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a CUDA GPU")


@needs_cuda
def test_training_takes_the_gpu():
    assert join_processes().device.type == "cuda"


@pytest.mark.parametrize("precision", ["float32", "bfloat16", pytest.param("float16", marks=needs_cuda)])
def test_a_run_learns_carries_on_and_exports_in_each_precision(tmp_path, negatives, no_curves, precision):
    data, changes = negatives(), LEARNS | {"precision": precision}
    begun = muslin.train("pix2pix", data, tmp_path, overrides=changes | {"steps": 1})
    ended = muslin.train("pix2pix", data, tmp_path, overrides=changes | {"steps": 60})
    assert ended.step == 60 and ended.scores["l1"] < 0.8 * begun.scores["l1"]
    assert all(weight.isfinite().all() for weight in read_weights(ended.model).values())


@needs_cuda
def test_a_model_gives_on_the_gpu_what_it_gives_on_the_cpu(tmp_path, negatives, no_curves):
    path = muslin.train(
        "pix2pix", negatives(), tmp_path, overrides=SMALL | {"generator.width": 64, "steps": 1}
    ).model
    on_gpu, on_cpu = Model(path), Model(path, gpu=False)
    if on_gpu._session.get_providers() == ["CPUExecutionProvider"]:
        pytest.skip("it needs onnxruntime-gpu")
    planes = np.random.default_rng(0).uniform(-1, 1, (1, 3, 64, 64)).astype(np.float32)
    np.testing.assert_allclose(
        on_gpu.run(input=planes)["output"], on_cpu.run(input=planes)["output"], atol=1e-4
    )
