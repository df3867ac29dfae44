"""Where a recorded run comes from."""

from dataclasses import dataclass

from course.kit.replies.text import as_text
from course.support.json_data import Json


@dataclass(frozen=True)
class Origin:
    """The real model that made a recorded run, how it was asked, and how the run was chosen."""

    model: str
    quantisation: str
    server: str
    settings: Json
    date: str
    credit: str = ""
    chosen: str = ""

    @property
    def method(self) -> str:
        """The model, its server and its settings, as a sentence."""
        model = f"{self.model} ({self.credit})" if self.credit else self.model
        settings = [f"{name} {as_text(value)}" for name, value in self.settings.items()]
        asked = ", ".join(settings) or "the server's own settings"
        return f"{model}, quantisation {self.quantisation}, on {self.server}, with {asked}."

    def __str__(self) -> str:
        return f"{self.method} Recorded on {self.date}. {self.chosen}".strip()
