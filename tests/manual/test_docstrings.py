"""Every public callable documents its arguments and its result, and its examples run."""

import doctest
import inspect
import re

import numpy as np
import pytest

import trbm

MODULES = [trbm, trbm.analysis, trbm.datasets, trbm.io, trbm.plot]


def methods_of(cls):
    for name, member in inspect.getmembers(cls, inspect.isroutine):
        is_ours = (getattr(member, "__module__", None) or "").startswith("trbm")
        # scikit-learn documents its own set_fit_request and the like.
        if is_ours and not name.startswith("_") and not name.endswith("_request"):
            yield member


def public_callables():
    found = {}
    for module in MODULES:
        for value in (getattr(module, name) for name in module.__all__):
            members = list(methods_of(value)) if inspect.isclass(value) else []
            found |= {
                f"{one.__module__}.{one.__qualname__}": one
                for one in [value, *members]
                if callable(one)
            }
    return found


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def documented_arguments(docstring):
    heads = re.findall(r"^(\S[^:\n]*)", section(docstring, "Parameters"), re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.split(",")}


CALLABLES = public_callables()
WITH_EXAMPLES = [name for name, value in CALLABLES.items() if ">>>" in (value.__doc__ or "")]
FUNCTIONS = [name for name, value in CALLABLES.items() if not inspect.isclass(value)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_arguments_and_result(name):
    docstring, signature = inspect.getdoc(CALLABLES[name]), inspect.signature(CALLABLES[name])
    assert docstring
    assert documented_arguments(docstring) == signature.parameters.keys() - {"self"}
    if signature.return_annotation not in (None, "None"):
        assert section(docstring, "Returns")


@pytest.mark.parametrize(
    "cls", [trbm.TRBM, trbm.Stack, trbm.Lags, trbm.Angle, trbm.Bounded, trbm.Categorical]
)
def test_a_class_that_users_construct_documents_its_arguments(cls):
    assert documented_arguments(inspect.getdoc(cls)) == inspect.signature(cls).parameters.keys()


@pytest.mark.parametrize("name", CALLABLES)
def test_each_entry_has_a_type_and_a_description(name):
    # Without a type, the site gives every name of an entry the annotation of the first.
    docstring = inspect.getdoc(CALLABLES[name]) or ""
    for title, head in (("Parameters", r"\*\*\w+|[\w, ]+ : .+"), ("Returns", ".+")):
        entries = re.split(r"\n(?=\S)", section(docstring, title).strip())
        for entry in filter(None, entries):
            assert re.match(rf"({head})\n    \S", entry), entry


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if ".plot." in name:
        pyplot = pytest.importorskip("matplotlib.pyplot")
        pyplot.switch_backend("agg")
        request.addfinalizer(lambda: pyplot.close("all"))
    names = {"np": np, "trbm": trbm}
    examples = doctest.DocTestParser().get_doctest(CALLABLES[name].__doc__, names, name, None, 0)
    try:
        doctest.DebugRunner(verbose=False).run(examples)
    except doctest.UnexpectedException as failure:
        # The original error lets --skip-missing recognise a missing package.
        raise failure.exc_info[1] from None
    except doctest.DocTestFailure as failure:
        pytest.fail(f"{failure.example.source}gave {failure.got}and not {failure.example.want}")
