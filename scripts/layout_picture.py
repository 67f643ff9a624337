"""Draw docs/images/layouts.jpg: the same rooms laid out at random, with pairwise terms only, and with all."""

import sys
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from wholeroom.cameras import Pinhole
from wholeroom.synth import TERMS, Renderer, generate_room
from wholeroom.synth.colour_camera import ColourCamera

COLUMNS = {"random": (), "pairwise": ("clearance", "pairwise", "facing"), "all terms": TERMS}
PLAN = [(0, 0), (5.2, 0), (5.2, 4), (0, 4)]
CAMERA = Pinhole.from_fov(36, 400, 312)
FROM_ABOVE = np.array([[1, 0, 0, 2.6], [0, -1, 0, 2], [0, 0, -1, 10], [0, 0, 0, 1.0]])

sheet = Image.new("RGB", (3 * CAMERA.width, 2 * CAMERA.height))
for row, (room_type, seed) in enumerate([("living_room", 3), ("bedroom", 5)]):
    for column, (name, terms) in enumerate(COLUMNS.items()):
        scene = generate_room(seed, room_type=room_type, plan=PLAN, height=2.4, terms=terms, clutter=False)
        roofless = replace(
            scene,
            instances=[
                i for i in scene.instances if i.asset.kind not in ("ceiling", "beam", "slope", "duct")
            ],
        )
        roofless.outdoors = None
        rng = np.random.default_rng(0)
        light = Renderer(roofless).view(CAMERA, FROM_ABOVE, rng).irradiance
        picture = Image.fromarray(
            ColourCamera(shot_noise=0, read_noise=0).metered(light).expose([light], rng)
        )
        ImageDraw.Draw(picture).text((8, 6), name, "white", font_size=20, stroke_width=2, stroke_fill="black")
        sheet.paste(picture, (column * CAMERA.width, row * CAMERA.height))
sheet.save(sys.argv[1] if sys.argv[1:] else "docs/images/layouts.jpg", quality=85)
