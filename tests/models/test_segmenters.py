import json

import pytest
import torch
from torch.nn import functional

from wholeroom import InputError
from wholeroom.models import SHIPPED, SegmenterConfig, new_segmenter, read_segmenter, save_segmenter


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def test_dense_patches_equal_those_classified_one_by_one():
    net, picture = new_segmenter(SegmenterConfig("patch", 32, ids=(0, 1, 2))).net.eval(), noise(1, 3, 12, 20)
    framed = functional.pad(picture, [17] * 4)
    patches = torch.cat([framed[..., v : v + 35, u : u + 35] for v in range(12) for u in range(20)])
    one_by_one = net.classify(patches).reshape(12, 20, 3).permute(2, 0, 1)
    assert one_by_one.std((1, 2)).min() > 1e-4
    torch.testing.assert_close(net(picture)[0], one_by_one, atol=1e-6, rtol=0)
    torch.testing.assert_close(net.train()(picture)[0], one_by_one[:, ::4, ::4], atol=1e-6, rtol=0)


@torch.no_grad()
def test_the_unet_halves_its_picture_six_times():
    net, sides = new_segmenter(SegmenterConfig("unet", 64)).net.eval(), set()
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.register_forward_hook(lambda _, __, out: sides.add(out.shape[-1]))
    assert net(noise(1, 3, 64, 128)).shape == (1, 2, 64, 128)
    assert sides == {128, 64, 32, 16, 8, 4, 2}


@pytest.mark.parametrize("dropout", [0, 0.3])
@torch.no_grad()
def test_segnet_drops_out_only_if_asked_and_only_in_training(dropout):
    net, pictures = new_segmenter(SegmenterConfig("segnet", 32, dropout=dropout)).net, noise(2, 3, 32, 64)
    assert torch.equal(net(pictures), net(pictures)) == (not dropout)
    assert torch.equal(net.eval()(pictures), net(pictures))


def test_a_model_is_read_as_it_was_saved_and_a_wrong_folder_is_named(tmp_path):
    model = new_segmenter(SegmenterConfig("patch", 40, "dha", ids=(1, 5), names=("a", "b"), ignore=0), seed=3)
    save_segmenter(model, tmp_path)
    again = read_segmenter(tmp_path)
    assert again.config == model.config
    torch.testing.assert_close(again.net.state_dict(), model.net.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match="room model"):
        read_segmenter(SHIPPED)
    config = json.loads((tmp_path / "config.json").read_text())
    for change, message in (({"format_version": 2}, "later"), ({"ids": [1, 2, 3]}, "not of its config")):
        (tmp_path / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(InputError, match=message):
            read_segmenter(tmp_path)
