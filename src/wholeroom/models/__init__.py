"""Networks only: tensors in, tensors out."""

from wholeroom.models.backbone import PATCH, Backbone, load_backbone
from wholeroom.models.model import ARCHITECTURES, SHIPPED, Config, Model, load_model, read_model, save_model
from wholeroom.models.pixel_net import CELLS, PIXEL_CUES, PixelNet, PixelOutput
from wholeroom.models.precision import choose_device, fastest_dtype
from wholeroom.models.voxel_net import STRIDE, VOXEL_CUES, VoxelNet

__all__ = [
    "ARCHITECTURES", "CELLS", "PATCH", "PIXEL_CUES", "SHIPPED", "STRIDE", "VOXEL_CUES",
    "Backbone", "Config", "Model", "PixelNet", "PixelOutput", "VoxelNet",
    "choose_device", "fastest_dtype", "load_backbone", "load_model", "read_model", "save_model",
]  # fmt: skip
