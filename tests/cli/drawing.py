"""Reads values back from what `halocline plot` draws."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image

SVG = "{http://www.w3.org/2000/svg}"


class Drawing:
    """What an SVG shows, read off its own scales."""

    def __init__(self, halocline, *arguments):
        halocline("plot", *arguments, "-o", "plot.svg")
        self.root = ElementTree.parse("plot.svg").getroot()
        self.labels = [
            (
                text.text,
                text.get("text-anchor"),
                *map(float, re.findall(r"[\d.]+", text.get("transform"))[:2]),
            )
            for text in self.root.iter(SVG + "text")
        ]
        self.texts = [label[0] for label in self.labels]

    def scale(self, anchor):
        """From pixels to values, by the ticks of x (middle), y (end) or the colour bar (start)."""
        ticks = [
            (x if anchor == "middle" else y, float(text))
            for text, where, x, y in self.labels
            if where == anchor and re.fullmatch(r"[-+.\de]+", text or "")
        ]
        return np.poly1d(np.polyfit(*zip(*ticks, strict=True), 1))

    def image(self, number=0):
        """The colours, and the pixel at the middle of each column and row."""
        element = list(self.root.iter(SVG + "image"))[number]
        colours = np.array(
            Image.open(io.BytesIO(base64.b64decode(element.get("href").split(",")[1])))
        ).astype(int)
        x, y, width, height = (float(element.get(key)) for key in ("x", "y", "width", "height"))
        rows, columns = colours.shape[:2]
        return (
            colours,
            x + (np.arange(columns) + 0.5) * width / columns,
            y + (np.arange(rows) + 0.5) * height / rows,
        )

    def field(self):
        (colours, x, y), (bar, _, heights) = self.image(0), self.image(1)
        distinct, which = np.unique(colours.reshape(-1, 3), axis=0, return_inverse=True)
        nearest = (
            np.abs(distinct[:, None] - bar[:, 0]).sum(axis=2).argmin(axis=1)[which].reshape(colours.shape[:2])
        )
        return (
            self.scale("start")(heights[nearest]),
            self.scale("middle")(x)[None],
            self.scale("end")(y)[:, None],
        )

    def limits(self):
        """The ends of the colour bar."""
        bar = list(self.root.iter(SVG + "image"))[1]
        top, height = float(bar.get("y")), float(bar.get("height"))
        return self.scale("start")([top + height, top])

    def curves(self):
        lines = [line for line in self.root.iter(SVG + "polyline") if line.get("stroke-width") == "1.75"]
        points = [np.array(re.findall(r"[\d.]+", line.get("points")), float).reshape(-1, 2) for line in lines]
        return [
            (self.scale("middle")(line[:, 0]), self.scale("end")(line[:, 1]))
            for line in points
            if len(line) > 2
        ]
