"""Tools that a model can be offered, and that report each use."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .awaiting import awaited
from .hook import ToolRun, announce
from .replies import as_text
from .schemas import breaches, offered
from .signatures import Signature, signature_of
from .wrapping import using


@dataclass(frozen=True)
class Tool:
    """A function with the name, description and JSON Schema that a model is shown."""

    name: str
    description: str
    parameters: dict[str, Any]
    function: Callable[..., Any]
    _signature: Signature | None = field(default=None, kw_only=True, repr=False, compare=False)
    # The function that it was first made with, which `dataclasses.replace` hands on to a wrapper.
    _work: Any = field(default=None, kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_work", self._work or self.function)

    def __call__(self, /, *positional: Any, **arguments: Any) -> Any:
        """Validate the arguments, run the function to its end, record that, and return or raise."""
        try:
            arguments = self._by_name(positional, arguments)
            converted = self._validate(arguments)
        except TypeError as problem:
            message = f"wrong arguments for {self.heading}: {problem}"
            announce(ToolRun(self.name, arguments, error=message, ran=False))
            raise TypeError(message) from None
        with using(self.name, arguments, self.function) as use:
            try:
                result = awaited(self.function(**converted))
            except Exception as error:
                said = f"{type(error).__name__}: {error}"
                use.end(ToolRun(self.name, arguments, error=said, ran=use.ran(error, self._work)))
                raise
            use.end(ToolRun(self.name, arguments, as_text(result)))
        return result

    @property
    def heading(self) -> str:
        """The tool with its parameters' names: `get_weather(city)`."""
        return f"{self.name}({', '.join(self.parameters.get('properties') or ())})"

    def _by_name(self, positional: tuple[Any, ...], arguments: dict[str, Any]) -> dict[str, Any]:
        properties = self.parameters.get("properties") or {}
        # The text protocol writes a call without arguments as `tool[]`.
        if not positional or (positional == ("",) and not properties):
            return arguments
        name = _first_parameter(self.parameters)
        if len(positional) > 1 or name is None or name in arguments:
            raise TypeError("only the first argument can be passed without its name")
        [value] = positional
        if isinstance(value, str) and not self._takes_text(name, value):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        return {name: value, **arguments}

    def _takes_text(self, name: str, text: str) -> bool:
        """Otherwise an action's input is read as JSON, if it is any."""
        rules = (self.parameters.get("properties") or {}).get(name)
        if isinstance(rules, dict) and "type" in rules:
            return "string" in rules["type"]
        alone: dict[str, Any] = self.parameters | {"required": []}
        return bool(self._signature) or not breaches(alone, {name: text})

    def _validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if self._signature:
            return self._signature.convert(arguments)
        if problems := breaches(self.parameters, arguments):
            raise TypeError("; ".join(problems))
        return arguments


Tools: TypeAlias = "Iterable[Tool | Callable[..., Any]] | Mapping[str, Tool]"


class Toolbox(Mapping[str, Tool]):
    """An immutable mapping of name to `Tool`, made from typed functions or tools.

    `a | b` is a new toolbox with the tools of both; where a name is in both, `b` wins.
    """

    def __init__(self, tools: Tools) -> None:
        if callable(tools):
            raise TypeError("A Toolbox takes a list of tools: Toolbox([function]).")
        self._tools: dict[str, Tool] = {}
        for item in tools.values() if isinstance(tools, Mapping) else tools:
            tool = item if isinstance(item, Tool) else _from_function(item)
            if tool.name in self._tools:
                raise ValueError(f"Two tools are called {tool.name}.")
            self._tools[tool.name] = tool
        if not self._tools:
            raise ValueError("A Toolbox holds at least one tool: hosted APIs refuse `tools=[]`.")

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def __or__(self, other: Tools) -> "Toolbox":
        return Toolbox({**self, **Toolbox(other)})

    def __repr__(self) -> str:
        return f"Toolbox([{', '.join(self)}])"

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """What goes to `tools=`. Each use gives a fresh copy."""
        functions = [
            {
                "name": one.name,
                "description": one.description,
                "parameters": offered(one.parameters),
            }
            for one in self.values()
        ]
        return [{"type": "function", "function": function} for function in functions]


def describe_tools(tools: Toolbox, *, as_actions: bool = False) -> str:
    """One line for each tool, to put in a prompt: its name, parameters and description.

    A model copies the form that it is shown. So for the text protocol, `as_actions` writes
    `get_weather[city]`, with the one parameter that an action can fill.
    """
    lines = []
    for tool in tools.values():
        action = f"{tool.name}[{_first_parameter(tool.parameters) or ''}]"
        description = " ".join(tool.description.split())
        lines.append(f"- {action if as_actions else tool.heading}: {description}")
    return "\n".join(lines)


def _first_parameter(schema: dict[str, Any]) -> str | None:
    return next(iter(schema.get("required") or schema.get("properties") or ()), None)


def _from_function(function: Callable[..., Any]) -> Tool:
    if not inspect.isroutine(function) or not function.__name__.isidentifier():
        raise TypeError(f"{function!r} cannot be a tool: give a function made by def, or a Tool.")
    if inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} cannot be a tool: it must return, and not yield.")
    signature = signature_of(function)
    description = inspect.getdoc(function) or ""
    return Tool(function.__name__, description, signature.schema(), function, _signature=signature)
