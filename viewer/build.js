// Bundles src/ and three.js into the Python package, or into the folder given as an argument.
import { copyFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const folder = process.argv[2] ?? `${here}../src/wholeroom/export/viewer`;
buildSync({
  absWorkingDir: here,
  entryPoints: ["src/main.js"],
  outfile: `${folder}/viewer.min.js`,
  bundle: true,
  minify: true,
  target: "es2022",
  legalComments: "none", // every page carries the whole licence instead
});
copyFileSync(`${here}node_modules/three/LICENSE`, `${folder}/three.LICENSE`);
