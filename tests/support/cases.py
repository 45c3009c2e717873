"""Runs a test's cases on one set of fixtures."""

import inspect
from functools import wraps


def on_one_fleet(names, cases):
    """Like `pytest.mark.parametrize`, but the fixtures are set up once, and each case is a subtest.

    Use it where no case leaves anything behind, such as requests that are refused.
    """

    def decorate(test):
        @wraps(test)
        def run_each(subtests, **fixtures):
            for case in cases:
                with subtests.test(ascii(case)[:100]):
                    test(**fixtures, **dict(zip(names, case, strict=True)))

        fixtures = [name for name in inspect.signature(test).parameters if name not in names]
        parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in ("subtests", *fixtures)]
        run_each.__signature__ = inspect.Signature(parameters)  # from which pytest learns what to set up
        return run_each

    return decorate
