"""Draws docs/batches.svg from the table of batch_bench in docs/performance.md."""

from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
COLOURS = {
    "cuLaunchKernel": "#555555",
    "Capture again": "#d55e00",
    "Node updates by hand": "#cc79a7",
    "Batch": "#0072b2",
    "Batch, programmatic": "#009e73",
}
LEFT, RIGHT, TOP, BOTTOM = 60, 520, 20, 300


def read_table() -> dict[str, list[int]]:
    lines = (DOCS / "performance.md").read_text().splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("| Kernels a step"))
    rows = [line.strip("|").split("|") for line in lines[start : lines.index("", start)]]
    return {name.strip(" `"): [int(cell) for cell in cells] for name, _, *cells in zip(*rows)}


def label(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def main() -> None:
    table = read_table()
    sizes = table["Kernels a step"]
    ceiling = max(table["cuLaunchKernel"]) // 1000 + 1
    xs = [LEFT + (RIGHT - LEFT) * i / (len(sizes) - 1) for i in range(len(sizes))]

    def height(nanoseconds: int) -> float:
        return BOTTOM - (BOTTOM - TOP) * nanoseconds / 1000 / ceiling

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for micros in range(ceiling + 1):
        y = height(micros * 1000)
        parts.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(label(LEFT - 8, y + 4, f"{micros} µs", "end"))
    parts += [label(x, BOTTOM + 18, str(size)) for x, size in zip(xs, sizes)]
    parts.append(
        label((LEFT + RIGHT) / 2, BOTTOM + 38, "Time for each kernel, by kernels in a step")
    )
    lowest_label = 0.0
    for name in sorted(COLOURS, key=lambda name: -table[name][-1]):
        points = " ".join(f"{x:.0f},{height(time):.0f}" for x, time in zip(xs, table[name]))
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>'
        )
        lowest_label = max(lowest_label + 14, height(table[name][-1]))
        parts.append(label(RIGHT + 8, lowest_label, name, "start", COLOURS[name]))
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 350"'
    opening += ' font-family="sans-serif" font-size="12">'
    (DOCS / "batches.svg").write_text("\n".join([opening, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
