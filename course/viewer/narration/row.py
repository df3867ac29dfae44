"""One line of a trace as text. A report holds these, and is read where no model is loaded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of a trace. Only the first of the model's rows in a call has its `number`."""

    number: int | None
    who: str
    text: str
    marked: bool = False

    def __str__(self) -> str:
        mark = "   <- here" if self.marked else ""
        return f"{self.number or '':>3}  {self.who:<7} {self.text}{mark}"
