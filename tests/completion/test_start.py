import subprocess
import sys


def test_a_frame_imports_none_of_the_slow_modules_that_it_does_not_need(tmp_path):
    program = "import sys, wholeroom; wholeroom.demo(colour=False).save(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", program, tmp_path], capture_output=True, text=True, check=True
    )
    loaded = set(run.stdout.split())
    assert "wholeroom.export.preview" in loaded
    assert not loaded & {
        "torch._dynamo",
        "sympy",
        "scipy.optimize",
        "trimesh",
        "huggingface_hub",
        "wholeroom.stereo",
    }
