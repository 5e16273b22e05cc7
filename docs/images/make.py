"""Draw the manual's pictures anew, by running the examples that save them. From the project's root:

python -m docs.images.make
"""

import contextlib
import re
import tempfile
from pathlib import Path

import matplotlib
from PIL import Image

from tests.support.examples import run_page

IMAGES = Path(__file__).resolve().parent
SHOWN = re.compile(r"\]\(images/(.+?\.png)\)")
COLOURS = 128


def main() -> None:
    matplotlib.use("Agg")
    matplotlib.rcParams.update({"savefig.dpi": 100, "figure.max_open_warning": 0})
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        names = set()
        for page in sorted(IMAGES.parent.glob("*.md")):
            if shown := SHOWN.findall(page.read_text(encoding="utf-8")):
                print(run_page(page), end="")
                names.update(shown)
        for name in sorted(names):
            with Image.open(name) as image:
                small = image.convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
                small.save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main()
