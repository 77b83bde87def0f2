import shutil

import pytest

import muslin
from muslin.drape.scan import VirtualRig
from muslin.drape.scan.trial import set_up
from muslin.drape.scan.virtual import write_shot


@pytest.fixture(scope="session")
def virtual():
    return VirtualRig()


@pytest.fixture(scope="session")
def studio(virtual, tmp_path_factory):
    """A folder with shots of the T in calibration/, and the rig.json estimated from them."""
    folder = tmp_path_factory.mktemp("studio")
    set_up(virtual, folder)
    return folder


@pytest.fixture(scope="session")
def rig(studio):
    return muslin.drape.scan.Rig.load(studio / "rig.json")


@pytest.fixture(scope="session")
def drape():
    return muslin.simulate(14.0, seed=3)


@pytest.fixture(scope="session")
def clean_shot(virtual, drape, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots") / "wool"
    write_shot(folder, virtual.see_drape(drape))
    return folder


@pytest.fixture(scope="session")
def scanned(clean_shot, rig):
    return muslin.scan(clean_shot, rig)


@pytest.fixture
def shot(clean_shot, tmp_path):
    """A copy that a test may spoil."""
    return shutil.copytree(clean_shot, tmp_path / "wool")
