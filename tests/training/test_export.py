import numpy as np
import pytest
import torch
from torch import nn

from muslin import MuslinError, UsageError
from muslin.model import Card, load_model
from muslin.training.export import Export, export_model, load_weights, read_weights


class TwoHeads(nn.Module):
    def __init__(self, width=64):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, width, 3), nn.BatchNorm2d(width), nn.Conv2d(width, 64, 3))
        self.dense = nn.Linear(64, 32)
        self.training_only = nn.Linear(64, 2)

    def forward(self, picture, gain):
        maps = self.body(picture) * gain
        return maps, self.dense(maps.mean((2, 3)))


def written(module, path, storage="float32"):
    inputs = {"picture": torch.rand(1, 3, 8, 8), "gain": torch.ones(1)}
    dynamic = {"picture": {0: "batch", 2: "height", 3: "width"}}
    export_model(Export(module, inputs, ("maps", "vector"), Card("test"), dynamic), path, storage)
    return path


@pytest.mark.parametrize(
    ("storage", "share", "error"), [("float32", 4, 1e-5), ("float16", 2, 1e-3), ("int8", 1, 2e-2)]
)
def test_the_file_gives_torchs_output_at_another_size(tmp_path, storage, share, error):
    torch.manual_seed(0)
    module, picture = TwoHeads(), torch.rand(2, 3, 13, 9)
    module(picture, 1)  # Moves the batch norm's statistics off their defaults.
    path = written(module, tmp_path / "a.onnx", storage)
    assert module.training
    results = load_model(path).run(picture=picture.numpy(), gain=np.float32([2]))
    for result, wanted in zip(results.values(), module.eval()(picture, 2), strict=True):
        np.testing.assert_allclose(result, wanted.detach(), atol=error)
    assert path.stat().st_size < share * sum(p.numel() for p in module.parameters()) + 8000

    fresh = TwoHeads().eval()
    load_weights(fresh, path)
    np.testing.assert_allclose(fresh(picture, 2)[1].detach(), results["vector"], atol=1e-5)


def test_equal_weights_keep_their_own_names(tmp_path):
    weights = read_weights(written(TwoHeads(), tmp_path / "a.onnx"))
    assert {"body.1.weight", "body.1.running_var", "body.1.bias", "body.1.running_mean"} < set(weights)


def test_a_part_of_a_file_loads_by_its_prefix(tmp_path):
    whole, part = TwoHeads(), TwoHeads().dense
    load_weights(part, written(whole, tmp_path / "a.onnx"), "dense.")
    assert torch.equal(part.weight, whole.dense.weight)


def test_weights_of_another_network_are_refused(tmp_path):
    path = written(TwoHeads(), tmp_path / "a.onnx")
    deeper = TwoHeads()
    deeper.body.append(nn.Conv2d(64, 64, 1))
    for other in (TwoHeads(width=32), deeper):
        with pytest.raises(UsageError, match="they differ at body"):
            load_weights(other, path)


def test_a_wrong_export_is_not_written(tmp_path):
    class Untraceable(TwoHeads):
        def forward(self, picture, gain):
            return super().forward(picture, gain + float(torch.jit.is_tracing()))

    with pytest.raises(MuslinError, match="differs from torch"):
        written(Untraceable(), tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())
