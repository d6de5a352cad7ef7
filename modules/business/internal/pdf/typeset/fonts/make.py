#!/usr/bin/env python3
"""Makes the fonts in this folder from Debian's.

    apt-get install python3-fonttools fonts-noto-core fonts-wqy-microhei
    ./make.py /usr/share/fonts/truetype

Hints are dropped. The PDF library draws a glyph only by a 16-bit character, so
each glyph that has none, such as a conjunct, gets one for private use.
"""

import gzip
import io
import pathlib
import sys

from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

SCRIPTS = """Arabic Armenian Bengali Devanagari Ethiopic Georgian Gujarati Gurmukhi Hebrew
Kannada Khmer Lao Malayalam Myanmar Sinhala Tamil Telugu Thai""".split()
PRIVATE = range(0xE000, 0xF900)


def make(source, name, features=None):
    font = TTFont(source, fontNumber=0, recalcTimestamp=False)
    options = subset.Options(hinting=False, notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["vhea", "vmtx", "FFTM"]
    if features is not None:
        options.layout_features = features
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=[c for c in font.getBestCmap() if c <= 0xFFFF and c not in PRIVATE])
    subsetter.subset(font)

    table = CmapSubtable.newSubtable(4)
    table.platformID, table.platEncID, table.language = 3, 1, 0
    table.cmap = dict(font.getBestCmap())
    nameless = sorted(subsetter.glyphs_gsubed - set(table.cmap.values()) - {".notdef"}, key=font.getGlyphID)
    assert len(nameless) <= len(PRIVATE), name
    table.cmap.update(zip(PRIVATE, nameless))
    font["cmap"].tables = [table]

    data = io.BytesIO()
    font.save(data)
    pathlib.Path(__file__).with_name(name + ".ttf.gz").write_bytes(gzip.compress(data.getvalue(), mtime=0))


root = pathlib.Path(sys.argv[1])
# Without kerning and ligatures, a word is one piece of text to every PDF reader.
for weight in "Regular", "Bold":
    make(root / f"noto/NotoSans-{weight}.ttf", weight, ["ccmp", "mark", "mkmk"])
for script in SCRIPTS:
    make(root / f"noto/NotoSans{script}-Regular.ttf", script)
make(root / "wqy/wqy-microhei.ttc", "CJK", [])
