"""Results go to stdout, and everything else to stderr."""

import json
import math
import sys
from typing import Any

Result = dict[str, Any]


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def complain(error: BaseException) -> None:
    message = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.filename and error.strerror:
        message = f"{error.filename}: {error.strerror}"
    note(f"trbm: error: {' '.join(message.splitlines())}")


def report(result: Result, as_json: bool) -> None:
    if result and as_json:
        print(json.dumps(_finite(result)))
    else:
        width = max(map(len, result), default=0)
        for name, value in result.items():
            print(f"{name.replace('_', ' '):{width}}  {_spell(value)}")
    sys.stdout.flush()


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _spell(value: Any, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{k}={_spell(v, True)}" for k, v in value.items() if v not in (None, []))
    elif isinstance(value, list):
        text = ", ".join(_spell(item, True) for item in value)
    else:
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    return f"[{text}]" if nested else text
