"""Fills the templates of a class's pages."""

from markdown_it import MarkdownIt

from course.viewer.html.render import render

# HTML stays text, a link to a script is no link, and no picture is fetched.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")


def page(template: str, **values: object) -> str:
    """One whole page."""
    shared = {"number": number, "span": span, "markdown": _MARKDOWN.render}
    return render(template, package="autograder.classroom.results", **shared, **values)


def number(points: float) -> str:
    """Points, to the same digit as in an export."""
    return f"{round(points, 6):.12g}"


def span(seconds: float) -> str:
    """`2 d 3 h`: its two largest units."""
    parts, left = [], max(1, round(seconds))
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        whole, left = divmod(left, size)
        parts += [f"{whole} {unit}"] * bool(whole)
    return " ".join(parts[:2])
