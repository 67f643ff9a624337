"""Masks and pictures as people really save them."""

import numpy as np
import pytest
import torch
from painted_discs import disc, write_discs
from PIL import Image, ImageFilter

from wholeroom import InputError
from wholeroom._runtime.progress import silent
from wholeroom.capture.sources import list_pictures, picture_at
from wholeroom.learning.segmentation.class_maps import CLASS_MAPS, NYU11, NYU13
from wholeroom.learning.segmentation.inputs import Encoder
from wholeroom.learning.segmentation.legend import MaskOptions, outputs_of, with_classes
from wholeroom.learning.segmentation.masks import read_mask
from wholeroom.learning.segmentation.samples import check_entries, mask_of
from wholeroom.models import SegmenterConfig

CONFIG = SegmenterConfig("patch", 32)
PICTURE, INSIDE = disc(0, (96, 128))
THREE = np.where(INSIDE, 1, 2 * (np.indices(INSIDE.shape)[1] > 90)).astype(np.uint8)
PAINTS = np.array([(0, 0, 0), (0, 128, 0), (200, 30, 30)], np.uint8)


def read(folder, *images, suffix="png", options=None):
    """The classes of a data set of these masks, and each one's class ids."""
    masks, options = [], options or MaskOptions()
    for index, image in enumerate(images):
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
            folder / f"{index}.{suffix}"
        )
        masks.append(read_mask(folder / f"{index}.{suffix}"))
    config = with_classes(CONFIG, masks, options)
    ids = np.array([*config.ids, *[-1] * (256 - len(config.ids))])
    return config, [
        ids[t[mask.places]] for t, mask in zip(outputs_of(config, masks, options), masks, strict=True)
    ]


def paletted(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


WHITE = Image.fromarray(INSIDE * np.uint8(255))
BINARY = {
    "0 and 255": (WHITE, "png"),
    "0 and 1": (INSIDE.astype(np.uint8), "png"),
    "one bit": (INSIDE, "png"),
    "16 bits": (INSIDE * np.uint16(65535), "png"),
    "floats": (INSIDE.astype(np.float32), "tif"),
    "RGB": (WHITE.convert("RGB"), "bmp"),
    "GIF": (WHITE, "gif"),
    "JPEG": (WHITE, "jpg"),
    "RGB JPEG": (WHITE.convert("RGB"), "jpg"),
    "smoothed": (WHITE.filter(ImageFilter.GaussianBlur(1)), "png"),
    "white first in its palette": (paletted(~INSIDE, [(255,) * 3, (0,) * 3]), "png"),
    "black on a clear layer": (INSIDE[..., None] * np.array([0, 0, 0, 255], np.uint8), "png"),
    "white on a clear layer": (np.dstack([np.full((96, 128, 3), 255, np.uint8), WHITE]), "png"),
    "red": (INSIDE[..., None] * np.array([255, 0, 0], np.uint8), "png"),
}


@pytest.mark.parametrize("kind", BINARY)
def test_every_kind_of_two_class_mask_reads_the_same(kind, tmp_path):
    config, (ids,) = read(tmp_path, BINARY[kind][0], suffix=BINARY[kind][1])
    assert config.ids == (0, 1) and np.mean(ids != INSIDE) <= (0.001 if kind == "smoothed" else 0)


def test_a_jpeg_saved_again_as_png_loses_its_fringe(tmp_path):
    WHITE.save(tmp_path / "first.jpg", quality=60)
    np.testing.assert_array_equal(read(tmp_path, Image.open(tmp_path / "first.jpg"))[1][0], INSIDE)


@pytest.mark.parametrize(
    ("image", "suffix", "errors"),
    [
        (THREE, "png", 0),
        (paletted(THREE, PAINTS), "png", 0),
        (PAINTS[THREE], "png", 0),
        (PAINTS[THREE], "jpg", 0.01),
        (Image.fromarray(PAINTS[THREE]).filter(ImageFilter.GaussianBlur(0.7)), "png", 0.01),
        (THREE * np.uint8(127), "jpg", 0.01),
    ],
)
def test_every_kind_of_three_class_mask_reads_the_same(image, suffix, errors, tmp_path):
    config, (ids,) = read(tmp_path, image, suffix=suffix)
    assert config.ids == (0, 1, 2) and np.mean(ids != THREE) <= errors


def test_palettes_in_different_orders_are_read_by_colour(tmp_path):
    _, (first, second) = read(tmp_path, paletted(THREE, PAINTS), paletted(2 - THREE, PAINTS[::-1]))
    assert (first == THREE).all() and (second == THREE).all()


def test_class_ids_are_not_taken_for_black_beside_colours(tmp_path):
    with pytest.raises(InputError, match=r"1\.png holds class ids"):
        read(tmp_path, PAINTS[THREE], THREE)
    painted, ids = read(tmp_path, PAINTS[THREE])[0], read_mask(tmp_path / "1.png")
    assert (outputs_of(painted, [ids], MaskOptions())[0][ids.places] == THREE).all()


def test_what_255_means_depends_on_the_other_masks(tmp_path):
    beside_ids = np.where(THREE == 2, 255, THREE).astype(np.uint8)
    config, (ids, white) = read(tmp_path, beside_ids, WHITE)
    assert config.ids == (0, 1) and (ids[THREE == 2] == -1).all() and (white[INSIDE] == -1).all()
    assert read(tmp_path, np.array([0, 128, 255], np.uint8)[THREE])[0].ids == (0, 128, 255)
    assert read(tmp_path, THREE * np.uint8(3))[0].ids == (0, 3, 6)
    assert read(tmp_path, THREE, options=MaskOptions(ignore=0))[0].ids == (1, 2)
    assert not read(tmp_path, WHITE, np.zeros_like(THREE), suffix="jpg")[1][1].any()
    with pytest.raises(InputError, match=r"0.png marks its subject with 1, and .*1.png has 255"):
        read(tmp_path, INSIDE.astype(np.uint8), WHITE)
    assert read(tmp_path, INSIDE.astype(np.uint8), WHITE, options=MaskOptions(ignore=255))[1][1].max() == 0


@pytest.mark.parametrize(
    ("image", "suffix", "message"),
    [
        (THREE * np.uint8(2), "jpg", "JPEG"),
        (np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), "png", "not a mask"),
        (THREE * np.uint16(300), "png", "holds 300|holds 600"),
        (np.zeros_like(THREE), "png", "from 2 to 254 classes"),
    ],
)
def test_masks_whose_classes_are_lost_are_refused_by_name(image, suffix, message, tmp_path):
    with pytest.raises(InputError, match=rf"0\.{suffix}.*({message})"):
        read(tmp_path, image, suffix=suffix)


def test_the_nyu_maps_agree_except_where_they_are_known_not_to(tmp_path):
    direct, thirteen, onward = (
        CLASS_MAPS[name].ids for name in ("nyu40-to-11", "nyu40-to-13", "nyu13-to-11")
    )
    # Door, refrigerator, toilet and bathtub.
    assert [i for i in range(1, 41) if direct[i - 1] != onward[thirteen[i - 1] - 1]] == [8, 24, 33, 36]
    stored = np.array([[0, 1, 11, 14, 23, 25, 255]], np.uint8)  # wall, picture, desk, books, television
    for name, names, wanted in (
        ("nyu40-to-11", NYU11, ["wall", "objects", "table", "objects", "tv"]),
        ("nyu40-to-13", NYU13, ["wall", "picture", "table", "books", "tv"]),
    ):
        ids = read(tmp_path, stored, options=MaskOptions(name))[1][0][0]
        assert ids[0] == ids[-1] == -1 and [names[own - 1] for own in ids[1:-1]] == wanted
    with pytest.raises(InputError, match="class id 14"):
        read(tmp_path, stored, options=MaskOptions("nyu13"))


@pytest.mark.parametrize(("tag", "turns"), [(6, 1), (8, 3), (3, 2)])
@pytest.mark.parametrize("drawn", ["as shown", "as stored", "as stored, with the tag"])
def test_a_mask_lines_up_with_a_turned_photograph(tag, turns, drawn, tmp_path):
    exif = Image.Exif()
    exif[274] = tag
    Image.fromarray(np.rot90(PICTURE, turns)).save(tmp_path / "a.jpg", exif=exif)
    mask = Image.fromarray(np.rot90(WHITE, turns * (drawn != "as shown")))
    mask.save(tmp_path / "a.png", **({"exif": exif} if "tag" in drawn else {}))
    np.testing.assert_array_equal(
        mask_of(picture_at(tmp_path / "a.jpg", tmp_path / "a.png"), (96, 128)).places, INSIDE
    )


def test_masks_are_paired_whatever_their_endings_and_hidden_files_are_passed_over(tmp_path):
    write_discs(tmp_path, range(4))
    for old, new in (("0.png", "0_mask.PNG"), ("1.png", "1.png.png"), ("2.png", "2.bmp")):
        (tmp_path / "masks" / old).rename(tmp_path / "masks" / new)
    for name in ("._0.png", ".DS_Store", "notes.txt", ".thumbnails/0.png"):
        (tmp_path / "images" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "images" / name).write_text("no picture")
    assert [(item.name, item.labels.name) for item in list_pictures(tmp_path)] == [
        ("0", "0_mask.PNG"), ("1", "1.png.png"), ("2", "2.bmp"), ("3", "3.png"),
    ]  # fmt: skip
    (tmp_path / "images" / "3.jpg").write_text("")
    with pytest.raises(InputError, match=r"3.jpg and .*3.png have the same name"):
        list_pictures(tmp_path)


def test_every_fault_is_named_at_once(tmp_path):
    write_discs(tmp_path, range(5), labelled=range(1, 5))
    Image.new("L", (20, 20)).save(tmp_path / "masks" / "1.png")
    (tmp_path / "masks" / "2.png").write_bytes(b"\x89PNG")
    (tmp_path / "images" / "3.png").rename(tmp_path / "images" / "3.heic").write_bytes(b"ftypheic")
    with pytest.raises(
        InputError, match=r"0.png has no mask.*\n.*1.png is 20 x 20.*56 x 40.*\n.*2.png.*\n.*3.heic"
    ):
        check_entries(list_pictures(tmp_path), Encoder(CONFIG, torch.device("cpu")), silent)
