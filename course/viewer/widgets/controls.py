"""Widgets that steer a page. The page is plain HTML, so it outlives the kernel and the widgets."""

from collections.abc import Callable
from typing import Any

from course.support.front_end import Display
from course.viewer.html.render import render

NO_CONTROLS = "Run this cell in JupyterLab to get its controls."


def without_controls(page: Display) -> Display:
    """A steered page for a reader who has no front end."""
    return Display(
        f"{NO_CONTROLS}\n{page.text}", render("no_controls", text=NO_CONTROLS) + page.html
    )


def button(label: str, action: Callable[[], None], **options: Any) -> Any:
    """A button that is as wide as its label."""
    import ipywidgets

    layout = ipywidgets.Layout(width="auto", max_width="100%", flex="none")
    made = ipywidgets.Button(description=label, tooltip=label, layout=layout, **options)
    made.on_click(lambda _: action())
    return made


def row(*children: Any) -> Any:
    """Widgets side by side, which wrap in a narrow window."""
    import ipywidgets

    return ipywidgets.Box(
        children, layout=ipywidgets.Layout(flex_flow="row wrap", align_items="center")
    )


def display_steered(
    controls: Any, page: Display, controls_first: bool
) -> Callable[[Display], None]:
    """Show the widgets and the page, and return the function that replaces the page."""
    from IPython.display import display

    # Where the widget cannot be shown, the rest of its bundle is, or else the page's style sheet
    # rewords JupyterLab's "model not found".
    fallback = without_controls(Display("", ""))
    bundle = controls._repr_mimebundle_() | fallback._repr_mimebundle_()
    style = render("lost_controls")
    if controls_first:
        display(bundle, raw=True)
    handle = display(Display(page.text, style + page.html), display_id=True)
    if not controls_first:
        display(bundle, raw=True)
    return lambda new: handle.update(Display(new.text, style + new.html))
