"""Renders the templates. Everything that goes into one is escaped.

An untrusted notebook strips `<style>` and CSS variables, so the templates use inline styles, take
the text colour from the page, and tint with `rgba`, which suits the light theme and the dark.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

from course.support.text import clip, count, encodable

if TYPE_CHECKING:
    from jinja2 import Environment

_OWN = "course.viewer.html"


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_OWN)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(clip=clip, count=count)
    return environment


def render(template: str, /, package: str = _OWN, **values: Any) -> str:
    """Fill one of the templates in a package's `templates` folder."""
    html = _environment(package).get_template(f"{template}.html").render(values)
    # Half a surrogate pair, which JSON can carry, cannot be sent to a browser or saved.
    return encodable(html)
