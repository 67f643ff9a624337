"""Export the torch modules as the ONNX graphs that `wholeroom.inference` runs, after a network changes.

    python scripts/export_graphs.py [NAME ...]

A graph holds no weights, only their names, and is traced with weights of unknown width. So one graph serves
every model of its architecture. It is traced with TorchScript, because torch.export takes many minutes to
reason about so many unknown sizes.
"""

import io
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import onnx
import onnx_ir as ir
import torch
from int8_layers import Bytes, in_int8
from onnx_ir.passes import common as passes
from torch import Tensor, nn

from wholeroom.dimensions import CELLS, GEOMETRIC_FEATURES, PATCH, TAPS, VOXEL_FEATURES, WIDTH
from wholeroom.inference.graphs import FOLDER
from wholeroom.inference.interface import ColumnOutputs, PhotoOutputs, PixelOutputs, VoteOutputs
from wholeroom.models import ARCHITECTURES, Backbone, Config, Model, PixelNet, VoxelNet
from wholeroom.models.geometric_features import geometric_features
from wholeroom.models.voxel_heads import Levels

OPSET = 20
CHANNELS = len(TAPS) * WIDTH
# No two sizes are equal by chance, or tracing might take them for one.
B, H, W, X, Y, Z = 2, 6, 10, 16, 24, 40
SIZES = {
    "B": B, "h": H, "w": W, "4h": CELLS * H, "4w": CELLS * W, "14h": PATCH * H, "14w": PATCH * W, "N": 5,
    "X": X, "Y": Y, "Z": Z, "X/2": X // 2, "Y/2": Y // 2, "Z/2": Z // 2, "X/4": X // 4, "Y/4": Y // 4,
    "Z/4": Z // 4, "4X": 4 * X, "4Y": 4 * Y, "4Z": 4 * Z,
    "own": 32, "neighbours": 16, "half": 48, "quarter": 96,
}  # fmt: skip
TYPES = {"pictures": torch.uint8, "voxels": torch.int64}
FEATURES, GEOMETRY = ("B", "h", "w", CHANNELS), ("B", GEOMETRIC_FEATURES, "4h", "4w")
LEVELS = {
    "own": (1, "X", "Y", "Z", "own"),
    "neighbours": (1, "X", "Y", "Z", "neighbours"),
    "half": (1, "X/2", "Y/2", "Z/2", "half"),
    "quarter": (1, "X/4", "Y/4", "Z/4", "quarter"),
}


@dataclass
class Graph:
    prefix: str  # of its weights' names
    net: nn.Module
    run: Callable  # takes `net` and the inputs
    inputs: dict[str, tuple]  # their shapes, with names for the sizes that vary
    outputs: tuple[str, ...]
    any_width: bool = True
    in_bytes: bool = False  # whether its inputs at full size are


def graphs() -> Iterator[tuple[str, Graph]]:
    for suffix, convert in ("", lambda _, net: net), ("-int8", in_int8):
        yield f"backbone{suffix}", backbone(convert("backbone", Backbone()))
        yield f"things{suffix}", things(convert("voxels.things", VoxelNet(head_width=192).things))
        yield f"default-heads{suffix}", voxels("default", convert("voxels", VoxelNet(head_width=192)))
    yield "default-ftsdf-heads", voxels("default-ftsdf", VoxelNet(head_width=192, ftsdf=True))
    for name, make in ARCHITECTURES.items():
        yield name, voxels(name, make(Config(name)))
    inputs = {"depth": ("B", "4h", "4w"), "camera": ("B", 3, 3), "rotations": ("B", 3, 3)}
    yield "geometry", Graph("", nn.Identity(), lambda _, *x: geometric_features(*x), inputs, ("geometry",))
    both = {"geometry": GEOMETRY, "features": FEATURES}
    for name, net in ("pixels", PixelNet(local_width=0)), ("pixels-local", PixelNet(local_width=128)):
        yield name, Graph("pixels", net, lambda net, x, y: net(x, first(y)), both, PixelOutputs._fields)
    heads = Model(Config(photo_width=128, category_width=256, subject_head=True))
    lens = {"features": FEATURES, "intrinsics": ("B", 4)}
    for name, run, inputs, outputs in (
        ("categories", lambda net, x, y: last(net(x, first(y))), both, ("logits",)),
        ("photo", lambda net, x, y: net(first(x), y), lens, PhotoOutputs._fields),
        ("subjects", lambda net, x: net(x), {"mean_features": ("B", CHANNELS)}, ("logits",)),
    ):
        yield name, Graph(name, getattr(heads, name), run, inputs, outputs, any_width=name != "subjects")


def backbone(net: nn.Module) -> Graph:
    inputs = {"pictures": ("B", "14h", "14w", 3)}
    return Graph("backbone", net, lambda net, x: last(net(x)), inputs, ("features",), False)


def things(net: nn.Module) -> Graph:
    in_bytes = hasattr(net, "byte_steps")

    def run(net: nn.Module, *inputs: Tensor) -> tuple[Tensor, ...]:
        levels = Levels(*(first(level) for level in inputs[:-1]))
        if in_bytes:
            levels = Levels(*map(Bytes, levels[:2], net.byte_steps.unbind()), *levels[2:])
        return net(levels, nn.functional.pad(inputs[-1], (1, 0)))

    return Graph(
        "voxels.things", net, run, LEVELS | {"voxels": ("N", 3)}, VoteOutputs._fields[1:], in_bytes=in_bytes
    )


def voxels(name: str, net: nn.Module) -> Graph:
    config, has_heads = Config(name), getattr(net, "columns", None) is not None
    inputs = {"features": (1, "X", "Y", "Z", VOXEL_FEATURES)} if config.uses_pixel_classes else {}
    inputs |= {"ftsdf": (1, 2, "4X", "4Y", "4Z")} if config.ftsdf else {}

    def run(net: nn.Module, *tensors: Tensor) -> list[Tensor]:
        coarse = first(tensors[0]) if config.uses_pixel_classes else None
        fine = tensors[-1] if config.ftsdf else None
        if not has_heads:
            return [last(net(coarse, fine))]
        logits, levels = net.decode(coarse, fine)
        return [last(logits), *net.columns(levels), *map(last, levels)]

    outputs = ("logits", *ColumnOutputs._fields, *LEVELS) if has_heads else ("logits",)
    return Graph("voxels", net, run, inputs, outputs, config.uses_pixel_classes)


def first(x: Tensor) -> Tensor:
    """With its channels first."""
    return x.movedim(x.ndim - 1, 1)


def last(x: Tensor) -> Tensor:
    return x.movedim(1, x.ndim - 1)


class Unbound(nn.Module):
    """It takes the graph's inputs, and then the named weights."""

    def __init__(self, graph: Graph, names: list[str]) -> None:
        super().__init__()
        self.graph, self.names = graph, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        count = len(self.graph.inputs)
        for name, weight in zip(self.names, tensors[count:], strict=True):
            path, _, own = name.rpartition(".")
            delattr(layer := self.graph.net.get_submodule(path), own)
            setattr(layer, own, weight)
        out = self.graph.run(self.graph.net, *tensors[:count])
        return (out,) if isinstance(out, Tensor) else tuple(out)


def exported(graph: Graph) -> onnx.ModelProto:
    state = graph.net.eval().state_dict()
    names, weights = [f"{graph.prefix}.{name}" for name in state], list(state.values())
    types = TYPES | (dict.fromkeys(["own", "neighbours"], torch.uint8) if graph.in_bytes else {})
    inputs = [
        torch.zeros([SIZES.get(size, size) for size in shape], dtype=types.get(name, torch.float32))
        for name, shape in graph.inputs.items()
    ]
    varying = {
        name: {axis: size for axis, size in enumerate(shape) if size in SIZES}
        for name, shape in graph.inputs.items()
    }
    for name, weight in zip(names, weights, strict=True):
        varying[name] = {axis: f"{name}{axis}" for axis in range(min(weight.ndim, 2) * graph.any_width)}
    file, unbound = io.BytesIO(), Unbound(graph, list(state))
    with warnings.catch_warnings(action="ignore"):  # of sizes taken as constants, which the tests would show
        torch.onnx.export(
            unbound, (*inputs, *weights), file, input_names=[*graph.inputs, *names],
            output_names=list(graph.outputs), dynamic_axes=varying, opset_version=OPSET, dynamo=False,
            do_constant_folding=False,
        )  # fmt: skip
    return bare(onnx.load_from_string(file.getvalue()), graph, unbound(*inputs, *weights))


def bare(model: onnx.ModelProto, graph: Graph, outputs: tuple[Tensor, ...]) -> onnx.ModelProto:
    """Without the weights' inputs or the example's sizes, and with each constant once."""
    assert [value.name for value in model.graph.input[: len(graph.inputs)]] == list(graph.inputs)
    del model.graph.input[len(graph.inputs) :], model.graph.value_info[:]
    model = ir.from_proto(model)
    for step in (
        passes.CommonSubexpressionEliminationPass(size_limit=10_000),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.RemoveUnusedNodesPass(),
    ):
        step(model)
    for number, node in enumerate(model.graph):
        node.name = str(number)  # older runtimes name their own nodes after these, and refuse two alike
        for index, value in enumerate(node.outputs):
            value.name = value.name if value.is_graph_output() else f"{number}:{index}"
    model = ir.to_proto(model)
    for value, example in zip(model.graph.output, outputs, strict=True):  # the passes leave some untyped
        dtype = onnx.helper.np_dtype_to_tensor_dtype(example.numpy(force=True).dtype)
        value.type.CopyFrom(onnx.helper.make_tensor_type_proto(dtype, [None] * example.ndim))
    return model


if __name__ == "__main__":
    logging.getLogger("onnx_ir").setLevel(logging.ERROR)  # it warns of every weight that is left out
    for name, graph in graphs():
        if name in sys.argv[1:] or not sys.argv[1:]:
            (FOLDER / f"{name}.onnx").write_bytes(exported(graph).SerializeToString())
            print(name, flush=True)
