"""The twelve classes of the NYU scene-completion benchmark, in its order."""

CLASSES = (
    "empty", "ceiling", "floor", "wall", "window", "chair",
    "bed", "sofa", "table", "tv", "furniture", "objects",
)  # fmt: skip
EMPTY, CEILING, FLOOR, WALL, WINDOW, CHAIR, BED, SOFA, TABLE, TV, FURNITURE, OBJECTS = range(12)
UNKNOWN = 255  # in truth: a voxel that is outside the room, or that nobody labelled

# sRGB, one row a class. Every pair stays distinct with protanopia, deuteranopia or tritanopia.
COLOURS = (
    (0, 0, 0), (250, 244, 205), (182, 168, 134), (210, 224, 232), (112, 194, 246), (232, 134, 21),
    (191, 61, 98), (104, 62, 204), (19, 153, 141), (50, 46, 54), (54, 100, 176), (253, 215, 66),
)  # fmt: skip
