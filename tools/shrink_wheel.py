"""Compress a wheel again with Zopfli, which gives ordinary deflate streams that are 5% shorter."""

import sys
import zipfile

import zopfli

with zipfile.ZipFile(sys.argv[1]) as wheel:
    members = [(entry, wheel.read(entry)) for entry in wheel.infolist()]
with zopfli.ZipFile(sys.argv[1], "w", encoding="utf-8", iterations=3) as wheel:
    for entry, content in members:
        wheel.writestr(entry, content)
