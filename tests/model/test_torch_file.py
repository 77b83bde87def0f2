import os
import pickle

import pytest
import torch

from muslin.model.torch_file import read_torch_file

OLD = {"_use_new_zipfile_serialization": False}


@pytest.mark.parametrize("options", [{}, OLD])
def test_either_format_gives_back_what_was_saved(tmp_path, options):
    whole = torch.randn(4, 6, generator=torch.Generator().manual_seed(0))
    tensors = {"view": whole[1:, ::2].T, "whole": whole, "half": whole.bfloat16(), "none": whole[:0].clone()}
    tensors |= {"parameter": torch.nn.Parameter(whole + 1), **torch.nn.BatchNorm2d(3).state_dict()}
    torch.save({"epoch": 3, "net": tensors}, tmp_path / "a.pth", **options)
    read = read_torch_file(tmp_path / "a.pth")
    assert read["epoch"] == 3 and list(read["net"]) == list(tensors)
    assert all(torch.equal(read["net"][name], tensor) for name, tensor in tensors.items())


def test_an_old_file_that_is_cut_off_anywhere_is_refused(tmp_path):
    torch.save({"weight": torch.ones(30)}, tmp_path / "a.pth", **OLD)
    content = (tmp_path / "a.pth").read_bytes()
    for length in range(0, len(content), 7):
        (tmp_path / "cut.pth").write_bytes(content[:length])
        with pytest.raises((EOFError, pickle.UnpicklingError)):
            read_torch_file(tmp_path / "cut.pth")


@pytest.mark.parametrize("options", [{}, OLD])
def test_a_files_code_is_not_run(tmp_path, options):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": MakesAFolder()}, tmp_path / "a.pth", **options)
    with pytest.raises(pickle.UnpicklingError):
        read_torch_file(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()
