import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
EXTRAS = {
    "synth": "embreex mujoco javaproperties cachetools platformdirs",
    "photoreal": "mitsuba mitsuba_oidn",
    "train": "lightning pytorch_lightning torchmetrics tensorboard",
    "cluster": "ray",
    "plan": "ezdxf pydyf uharfbuzz",
    "stanford": "h5py",
    "recordings": "rosbags lz4 backports av lzfse",
    "scans": "laspy lazrs pye57 DracoPy",
    "ifc": "ifcopenshell",
    "usd": "pxr",
    "acoustics": "pyroomacoustics",
    "find": "transformers tokenizers",
    "dev": "matplotlib pytest edt onnx onnx_ir playwright plyfile pywavefront",
}
# It imports every module and then makes every call, and prints what each refusal said.
WITHOUT = """
import json, pathlib, sys
from importlib import import_module as module

sys.modules.update(dict.fromkeys(sys.argv[1].split()))
import wholeroom

root, said = pathlib.Path(wholeroom.__file__).parent, {}
names = [".".join(path.relative_to(root.parent).with_suffix("").parts) for path in root.rglob("*.py")]
names = [name for name in names if ".synth." not in name and ".fitting." not in name]
names += ["wholeroom.synth", "wholeroom.fitting"]
for call in sys.argv[2:] + [f"module('{name.removesuffix('.__init__')}')" for name in names]:
    try:
        eval(call)
    except wholeroom.InputError as error:
        said[call] = str(error)
print(json.dumps([str(root), said]))
"""


def files(folder):
    kept = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in kept}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist and the wheel that is made from it, unpacked."""
    folder = tmp_path_factory.mktemp("built")
    shutil.unpack_archive(
        next(SdistBuilder(str(ROOT)).build(directory=str(folder))), folder / "sdist", filter="data"
    )
    (sdist,) = (folder / "sdist").iterdir()
    wheel = next(WheelBuilder(str(sdist)).build(directory=str(folder), versions=["standard"]))
    shutil.unpack_archive(wheel, folder / "wheel", "zip")
    return sdist, folder / "wheel"


def test_the_wheel_holds_every_file_and_the_sdist_can_test_itself(built):
    sdist, wheel = built
    packed = files(wheel / "wholeroom")
    assert Path("models/default/model.safetensors") in packed and packed == files(ROOT / "src" / "wholeroom")
    assert "wholeroom.cli:main" in next(wheel.glob("*.dist-info/entry_points.txt")).read_text()
    assert list(wheel.glob("*.dist-info/licenses/LICENSE"))
    assert files(sdist / "tests") == files(ROOT / "tests") and (sdist / "constraints.txt").exists()
    assert not list(sdist.rglob("node_modules"))


def test_without_extras_the_core_imports_and_the_rest_names_its_extra(built, tmp_path):
    sample = "str(root / 'sample')"
    command = "module('wholeroom.cli').app({}, standalone_mode=False)".format
    calls = {
        command("['synth', '-o', 'out']"): "synth",
        command("['train', '.', '-o', 'out']"): "train",
        command("['adapt', '.', '-o', 'out']"): "train",
        command(f"['complete', {sample}, '--camera=nyu', '--cluster=127.0.0.1:9', '-o', 'out']"): "cluster",
        "module('wholeroom.capture.stanford').read_cloud('pointcloud.mat', 'office_1')": "stanford",
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT, " ".join([*EXTRAS.values(), "rclpy"]), *calls],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(built[1])},
    )
    root, said = json.loads(printed)
    assert Path(root) == built[1] / "wholeroom" and not any(tmp_path.iterdir())
    for call, extra in calls.items():
        assert f'pip install "wholeroom[{extra}]"' in said.pop(call)
    refused = {call.split("'")[1].removeprefix("wholeroom."): message for call, message in said.items()}
    assert "setup.bash of ROS 2" in refused.pop("ros.binding")
    for name, message in refused.items():
        generating = "synth", "learning.subjects", "fitting", "export.model.furniture"
        extra = "synth" if name in generating else "train"
        extra = name.removeprefix("export.cad.")[:3] if name.startswith("export.cad.") else extra
        extra = "scans" if name.startswith("capture.scans.") else "physics" if name == "physics" else extra
        assert f'pip install "wholeroom[{extra}]"' in message, name
    assert {name for name in refused if not name.startswith("learning.adaptation")} == {
        "learning.engine.launching", "learning.engine.loop", "learning.training",
        "learning.segmentation.training", "learning.subjects", "learning.edgenet.training",
        "learning.distilling.training", "synth",
        "export.cad.ifc", "export.cad.ifc_file", "export.cad.usd", "capture.scans.readers.usd", "physics",
        "fitting", "export.model.furniture",
    }  # fmt: skip
