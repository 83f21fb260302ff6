"""An exception that leaves an export becomes a bare trap, so it has to reach the host first."""

import functools
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import PurePath

from componentize_py_types import Err
from wit_world.imports.log import Level, log


def reported[**P, R](
    export: Callable[P, Awaitable[R]],
) -> Callable[P, Coroutine[object, object, R]]:
    """Logs an exception's message and place, which the host quotes when the call fails."""

    @functools.wraps(export)
    async def reporting(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return await export(*args, **kwargs)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            message = error.value if isinstance(error, Err) else error
            file = PurePath(place.filename).name
            log(Level.ERROR, f"{type(error).__name__}: {message} ({file}:{place.lineno})")
            raise

    return reporting
