"""Widgets that steer a page. The page is plain HTML, so it outlives the kernel and the widgets."""

from collections.abc import Callable
from typing import Any

from course.support.front_end import Display, front_end_id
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


def display_widget(widget: Any, text: str) -> Any:
    """Show a widget, or `text` to a front end that has none. Returns its display handle."""
    from IPython.display import display

    fallback = Display(text, render("no_controls", text=text))
    bundle = widget._repr_mimebundle_() | fallback._repr_mimebundle_()
    return display(bundle, raw=True, display_id=True)


def display_steered(
    controls: Any, page: Display, controls_first: bool
) -> Callable[[Display], None]:
    """Show the widgets and the page, and return the function that replaces the page."""
    import ipywidgets
    from IPython.display import display

    def framed(page: Display) -> Display:
        lost = render("lost_widget", text="Run this cell again to get its controls back.")
        return Display(page.text, f'{lost}<div class="lb-steered">{page.html}</div>')

    def replace(new: Display) -> None:
        # A reloaded browser gets its widgets back, but no longer knows which output a handle means.
        if front_end_id() == first and not spare.value:
            handle.update(framed(new))
        else:
            spare.value, spare.layout.display = render("rehoused", page=new.html), None

    first, spare = front_end_id(), ipywidgets.HTML(layout={"display": "none"})
    if controls_first:
        display_widget(ipywidgets.VBox([controls, spare]), NO_CONTROLS)
    handle = display(framed(page), display_id=True)
    if not controls_first:
        display_widget(ipywidgets.VBox([spare, controls]), NO_CONTROLS)
    return replace
