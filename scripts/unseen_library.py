"""Make a furniture library that the shipped weights never met, from Sweet Home 3D's own default catalogue.

python scripts/unseen_library.py /usr/share/sweethome3d/sweethome3d.jar unseen.sh3f
"""

import sys
import zipfile

from wholeroom.synth.assets.sh3f import CATALOGUE

FOLDER = "com/eteks/sweethome3d/io/"

with zipfile.ZipFile(sys.argv[1]) as jar, zipfile.ZipFile(sys.argv[2], "x") as library:
    library.writestr(CATALOGUE, jar.read(FOLDER + "DefaultFurnitureCatalog.properties"))
    for name in jar.namelist():
        if name.startswith(FOLDER + "resources/"):
            library.writestr(name, jar.read(name))
