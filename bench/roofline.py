#!/usr/bin/env python3
"""Draws docs/roofline.svg from the table of plain stencils in docs/performance.md. It needs Matplotlib."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).resolve().parents[1] / "docs"


def main() -> None:
    page = (DOCS / "performance.md").read_text()
    bandwidth = float(re.findall(r"A copy moves (\d+) GB/s", page)[0])
    table = re.findall(r"\| case \| depth .*?\n\n", page, re.S)[0]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "roofline", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(7.2, 4.4), layout="constrained")
    axes.plot(
        [0.04, 4], [0.04 * bandwidth, 4 * bandwidth], color="#555", label=f"a copy: {bandwidth:.0f} GB/s"
    )
    for number, line in enumerate(table.strip().splitlines()[2:]):
        name, depth, rate, roofline = (cell.strip() for cell in line.split("|")[1:5])
        words = name.replace("`", "").split(", ")
        label = f"{words[0]} {words[-1]}, depth {depth}"
        axes.plot(int(depth) * float(roofline) / bandwidth, float(rate), "osD^vP*X"[number % 8], label=label)
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="cell updates for each byte that a pass must move",
        ylabel="Gcell/s",
    )
    for axis, ticks in (
        (axes.xaxis, [0.0625, 0.125, 0.25, 0.5, 1, 2, 4]),
        (axes.yaxis, [100, 300, 1000, 3000, 10000]),
    ):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(color="#e4e4e4")
    axes.legend(loc="upper left", frameon=False)
    figure.savefig(DOCS / "roofline.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
