"""Every public function and class has help that names each parameter and has an example."""

import inspect
import re

import pytest

import varsim as vs


def public(module):
    for name in getattr(module, "__all__", dir(module)):
        found = getattr(module, name, None)
        home = getattr(found, "__module__", None) or ""
        if name[0] == "_":
            continue
        if inspect.ismodule(found) and module is vs:
            yield from public(found)
        elif (
            callable(found)
            and home.startswith("varsim")
            and (hasattr(module, "__path__") or home == module.__name__)
        ):
            yield pytest.param(found, id=f"{module.__name__}.{name}")


@pytest.mark.parametrize("found", list(public(vs)))
def test_help_is_whole(found):
    text = inspect.cleandoc(found.__doc__ or "")
    assert ">>> " in text
    if inspect.isclass(found) and issubclass(found, BaseException):
        return
    described = re.findall(r"\w+", " ".join(re.findall(r"^([\w*, ]+?)(?: :.*)?$", text, re.M)))
    parameters = [name for name in inspect.signature(found).parameters if name[0] != "_"]
    assert [name for name in parameters if name not in described] == []
    assert inspect.isclass(found) or re.search("^(Returns|Yields)\n---", text, re.M)
