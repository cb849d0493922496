"""Facts as a notebook shows them."""

from collections.abc import Mapping
from html import escape


def facts_html(rows: Mapping[str, object]) -> str:
    """A table, without the rows that are empty."""
    cell = '<{0} style="text-align: left">{1}</{0}>'
    lines = (cell.format("th", title) + cell.format("td", escape(str(x))) for title, x in rows.items() if x)
    return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{"</tr><tr>".join(lines)}</tr></table>'
