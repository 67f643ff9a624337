"""The twelve classes of the NYU scene-completion benchmark, in its order."""

CLASSES = (
    "empty", "ceiling", "floor", "wall", "window", "chair",
    "bed", "sofa", "table", "tv", "furniture", "objects",
)  # fmt: skip
EMPTY, CEILING, FLOOR, WALL, WINDOW, CHAIR, BED, SOFA, TABLE, TV, FURNITURE, OBJECTS = range(12)

# sRGB, one row a class.
COLOURS = (
    (0, 0, 0), (238, 232, 213), (176, 160, 140), (205, 210, 218), (136, 204, 238), (230, 159, 0),
    (204, 102, 153), (51, 34, 136), (0, 158, 115), (40, 40, 40), (0, 114, 178), (240, 228, 66),
)  # fmt: skip
