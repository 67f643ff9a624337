"""Make a furniture library that the shipped weights never met, from Sweet Home 3D's own default catalogue.

python scripts/unseen_library.py /usr/share/sweethome3d/sweethome3d.jar unseen.sh3f
"""

import re
import sys
import zipfile

from PIL import ImageColor

from wholeroom.synth.assets.sh3f import CATALOGUE

FOLDER = "com/eteks/sweethome3d/io/"
COLOURS = "black", "white", "grey", "silver", "brown", "tan", "red", "yellow", "blue"


def material(name: str) -> str:
    """Most of these models only name a colour, such as `fldkgrey`, and leave its value to the application."""
    word = next((word for word in COLOURS if word in name), "wheat")
    shade = 0.6 ** name.count("dk") * 1.4 ** name.count("lt") / 255
    red, green, blue = (min(max(value * shade, 0.05), 0.9) for value in ImageColor.getrgb(word))
    return f"newmtl {name}\nKd {red:.3f} {green:.3f} {blue:.3f}\n"


with zipfile.ZipFile(sys.argv[1]) as jar, zipfile.ZipFile(sys.argv[2], "x") as library:
    library.writestr(CATALOGUE, jar.read(FOLDER + "DefaultFurnitureCatalog.properties"))
    names: set[bytes] = set()
    for name in jar.namelist():
        if name.startswith(FOLDER + "resources/"):
            content = jar.read(name)
            if name.endswith(".obj") and b"mtllib" not in content:
                names.update(re.findall(rb"usemtl (\S+)", content))
                content = b"mtllib colours.mtl\n" + content
            library.writestr(name, content)
    library.writestr(FOLDER + "resources/colours.mtl", "".join(material(n.decode()) for n in sorted(names)))
