"""Markdown tables."""


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*titles: str) -> str:
    return row(*titles) + "\n" + "|---" * len(titles) + "|"
