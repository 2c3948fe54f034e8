"""What `openclaw plugin test` runs: pytest where it is installed, and otherwise unittest."""

import importlib.util
import inspect
import os
import runpy
import sys
import types
import unittest
from typing import Any


class _Loader(unittest.TestLoader):
    """Refuses the tests that unittest would pass over in silence."""

    def loadTestsFromModule(
        self, module: types.ModuleType, *args: Any, **options: Any
    ) -> unittest.TestSuite:
        for name, member in vars(module).items():
            is_function = name.startswith("test") and inspect.isfunction(member)
            is_class = name.startswith("Test") and inspect.isclass(member)
            is_plain = is_function or (is_class and not issubclass(member, unittest.TestCase))
            if is_plain and member.__module__ == module.__name__:
                sys.exit(
                    f"error: {module.__name__}.{name} needs pytest, which {sys.executable} lacks\n"
                    "hint: install pytest, or write the test as a unittest.TestCase"
                )
        return super().loadTestsFromModule(module, *args, **options)


def _run_unittest() -> None:
    start = next(filter(os.path.isdir, ["tests", "test"]), ".")
    arguments = ["unittest", "discover", "-s", start, *sys.argv[1:]]
    result = unittest.main(None, argv=arguments, testLoader=_Loader(), exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    if result.testsRun == 0:
        sys.exit("error: no test ran\nhint: add one, such as tests/test_plugin.py")


if __name__ == "__main__":
    if importlib.util.find_spec("pytest"):
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    else:
        _run_unittest()
