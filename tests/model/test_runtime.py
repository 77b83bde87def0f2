import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from muslin import UsageError
from muslin.model import Card, Source, load_model
from muslin.model.card import CARD_KEY
from muslin.model.runtime import Model, session_options
from muslin.training.export import read_weights

CARD = Card("test", {"size": [4, 4]}, data=(Source("a location shoot", "CC0"),), scores={"l1": 0.5})


def model_bytes(tensor, place="initializer", card=CARD):
    """A model that gives back the tensor's values."""
    output = helper.make_tensor_value_info("output", TensorProto.UINT8, [4])
    node, initializers = helper.make_node("Identity", ["values"], ["output"]), [tensor]
    if place == "constant":
        node, initializers = helper.make_node("Constant", [], ["output"], value=tensor), []
    elif place == "branch":
        branch = helper.make_graph([node], "branch", [], [output], initializers)
        node = helper.make_node("If", ["yes"], ["chosen"], then_branch=branch, else_branch=branch)
        output = helper.make_tensor_value_info("chosen", TensorProto.UINT8, [4])
        initializers = [numpy_helper.from_array(np.array(True), "yes")]
    graph = helper.make_graph([node], "test", [], [output], initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    if card:
        helper.set_model_props(model, {CARD_KEY: card.to_json()})
    return model.SerializeToString()


def own_tensor():
    return numpy_helper.from_array(np.uint8([1, 2, 3, 4]), "values")


@pytest.mark.parametrize("place", ["initializer", "constant", "branch"])
def test_a_model_file_reads_no_other_file(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "neighbour.bin").write_bytes(b"mine")
    (tmp_path / "whole.onnx").write_bytes(model_bytes(own_tensor(), place))
    assert [values.tolist() for values in load_model("whole.onnx").run().values()] == [[1, 2, 3, 4]]

    tensor = own_tensor()
    onnx.external_data_helper.set_external_data(tensor, "neighbour.bin")
    tensor.ClearField("raw_data")
    (tmp_path / "split.onnx").write_bytes(model_bytes(tensor, place))
    for read in (load_model, read_weights):
        with pytest.raises(UsageError, match="other files"):
            read(tmp_path / "split.onnx")


def test_the_card_comes_back_as_it_was_written(tmp_path):
    (tmp_path / "a.onnx").write_bytes(model_bytes(own_tensor()))
    assert load_model(tmp_path / "a.onnx").card == CARD
    with pytest.raises(UsageError, match="this is a test model"):
        load_model(tmp_path / "a.onnx", tasks=("fill",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a whole model file"),
        (model_bytes(own_tensor())[:40], "not a whole model file"),
        (model_bytes(own_tensor(), card=None), "no Muslin card"),
        (model_bytes(own_tensor(), card=Card("test", format_version=99)), "later Muslin"),
    ],
    ids=["empty", "cut off", "no card", "later format"],
)
def test_a_file_that_cannot_be_run_gets_a_message(tmp_path, content, message):
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        load_model(tmp_path / "a.onnx")


@pytest.mark.parametrize(("setting", "threads"), [("2,1", 2), (" 3", 3), ("", 0), ("many", 0), ("-1", 0)])
def test_any_value_of_omp_num_threads_gives_a_count(monkeypatch, setting, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert session_options().intra_op_num_threads == threads


def test_a_gpu_that_does_not_start_leaves_the_work_to_the_cpu_and_prints_nothing(
    tmp_path, monkeypatch, capfd
):
    asked, start = [], onnxruntime.InferenceSession._create_inference_session

    def start_without_driver(session, providers, *others):
        asked.append(providers[0])
        if providers[0] != "CPUExecutionProvider":
            raise RuntimeError("no driver")
        start(session, providers, *others)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", start_without_driver)
    (tmp_path / "a.onnx").write_bytes(model_bytes(own_tensor()))
    assert Model(tmp_path / "a.onnx").run()["output"].tolist() == [1, 2, 3, 4]
    assert asked[0] == ("CUDAExecutionProvider", {"use_tf32": "0"}) and not capfd.readouterr().out


def test_a_directml_session_is_run_by_one_thread_at_a_time(tmp_path, monkeypatch):
    running, most = set(), []

    def run(session, names, inputs):
        running.add(token := object())
        time.sleep(0.02)
        most.append(len(running))
        running.remove(token)
        return [0]

    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda _: ["DmlExecutionProvider"])
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", run)
    (tmp_path / "a.onnx").write_bytes(model_bytes(own_tensor()))
    model = Model(tmp_path / "a.onnx")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: model.run(), range(4)))
    assert most == [1] * 4


def test_running_a_model_stores_no_device_identifier_and_queues_no_telemetry(tmp_path):
    (tmp_path / "model.onnx").write_bytes(
        model_bytes(numpy_helper.from_array(np.zeros(4, np.uint8), "values"))
    )
    (home := tmp_path / "home").mkdir()
    script = "from muslin.model import load_model; load_model('model.onnx').run()"
    # ONNX Runtime also keeps quiet where the environment names a CI service, so none of it is passed on.
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={"HOME": str(home)}, check=True)
    assert list(home.rglob("*")) == []
