"""Whether the time to read a report grows with its length alone, on text made to be slow.

    python -m benchmarks.reading [--chars 10000]

Each shape is read at two lengths. Four times the text takes 4 times as long if reading is linear,
and 16 times if it is quadratic.
"""

import argparse
import gc
import time
from collections.abc import Iterator

from evals.reading import read_report

_URL = "https://a.example/x"
_REPEATED = (
    *"[](*`|>.。中据¹&- a",
    *("[1]", "[1,", "[1-50]", "![", "[a](", f"[a]({_URL} ", f"[a]({_URL}) ", f"[a]({_URL}#"),
    *("http://", "http://a(", "http://a[", "a.b/", "a.md ", "[a.md", "\\[", "**a", "~~", "_a"),
    *("<a ", "<sup>", "<tr>", "<ol>", "<!--", "- a [1]\n", "[1]\n\n", "[1] a\n", "# a\n", "A. "),
    *(f"[1] {_URL} ", f"1. {_URL}\n", "[^a]: ", "[S1] ", "Source: [1]\n\n", "a [1]\nB", "a:"),
    *("not found; ", "no a ", "source ", "2020 ", "(unverified) "),
    *("<img ", "<div a=", "(Source 1, ", f"[a][1]\n[1]: {_URL}\n"),
    *(
        "<think>",
        "a<think>b ",
        "</think>",
        "```\n",
        "```md\n",
        "```a\n<think",
        "$a^",
        "$a^2$ ",
        "\\(",
    ),
    *("(Doe, 2020) ", "Doe et al. (2020) ", "Doe ", "(Doe, ", "a (1). ", "hot.1 A", "A? ", "<A b="),
    *(f"Doe, J. (2020). {_URL}\n", "10.1000/", "the trial ", "Mio. ", "a. [1] a"),
)
_PLACES = {
    "body": "{}",
    "entry": "A [1].\n\n## Sources\n\n[1] {}</tr>",
    "cell": "|a|b|\n|-|-|\n|a|{}|",
}
_MEASURABLE_SECONDS = 0.05


def shapes(chars: int) -> Iterator[tuple[str, str]]:
    for unit in _REPEATED:
        for place, layout in _PLACES.items():
            yield f"{unit!r} as {place}", layout.format(unit * (chars // len(unit)))
    n = chars // 20
    wide = "|date" * n + "|\n" + "|-" * n + "|\n"
    yield "a long lead-in over many items", "a [1][2] " * n + ":\n\n" + "- a\n" * n
    yield "a long header over many rows", "|a|" + "a [1] " * n + "|\n|-|-|\n" + "|a|b|\n" * n
    yield "a long heading over many lines", "# " + "a " * 4 * n + "\n\n" + "A b.\n\n" * n
    yield "a wide table", wide + ("|a" * n + "|\n") * 2
    yield "a wide header over short rows", wide + "|a|\n" * n
    yield "a long credit", "A b. " * n + "\n\n" + "".join(f"[^{k}]" for k in range(n))
    works = "".join(f"- Doe, J. (2020). {_URL}{k}\n" for k in range(n // 2))
    yield "many works of one author", "A b (Doe, 2020). " * n + "\n\n## Sources\n" + works
    yield (
        "long names before a year",
        ("Aa Bb, " * 14 + "x (2020) (" + "Aa, " * 20 + "2020x) ") * (n // 9),
    )
    yield "a long entry, often cited", "A b [1]. " * n + "\n\n## Sources\n[1] " + "a " * 5 * n


def seconds(markdown: str) -> float:
    gc.collect(0)
    start = time.process_time()
    read_report(markdown)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chars", type=int, default=10_000, help="the shorter length")
    chars = parser.parse_args().chars
    # The collector's pauses fall on whichever shape is being read.
    gc.disable()
    pairs = zip(shapes(chars), shapes(4 * chars), strict=True)
    times = [(name, seconds(short), seconds(long)) for (name, short), (_, long) in pairs]
    growth = [(long / short, name) for name, short, long in times if long > _MEASURABLE_SECONDS]
    print(f"{len(times)} shapes. Growth for 4 times the text:")
    for ratio, name in sorted(growth, reverse=True)[:5]:
        print(f"  {ratio:4.1f}  {name}")
    name, _, long = max(times, key=lambda row: row[2])
    print(f"Slowest: {name}, {long:.2f} s of CPU for {4 * chars:,} characters.")


if __name__ == "__main__":
    main()
