"""What the host starts. As this folder leads sys.path, its `openclaw` wins over installed ones."""

import os
import sys
from typing import Any


def cache_bytecode_in(folder: str) -> None:
    """Like `sys.pycache_prefix`, but the standard library and installed packages keep their caches.

    It runs before the SDK is imported, so that the SDK is cached too.
    """
    machinery: Any = sys.modules["_frozen_importlib_external"]
    usual_place, usual_stats = machinery.cache_from_source, machinery.SourceFileLoader.path_stats
    own_folders = (os.path.join(sys.path[0], ""), os.path.join(os.getcwd(), ""))

    def is_own(source: str) -> bool:
        return source.startswith(own_folders) and "/site-packages/" not in source

    def place(source: str, *args: Any, **options: Any) -> str:
        usual: str = usual_place(source, *args, **options)
        if not is_own(os.fspath(source)) and os.path.exists(usual):
            return usual
        return folder + os.path.abspath(usual)

    def stats(loader: object, source: str) -> Any:
        if not is_own(source):
            return usual_stats(loader, source)
        # Python's whole seconds would miss a second save, and the reload would run the first.
        status = os.stat(source)
        return {"mtime": status.st_ctime_ns // 1000, "size": status.st_size}

    machinery.cache_from_source, machinery.SourceFileLoader.path_stats = place, stats


if __name__ == "__main__":
    if bytecode_folder := os.environ.pop("OPENCLAW_BYTECODE_DIR", None):
        cache_bytecode_in(bytecode_folder)

    from openclaw._runner.process import main

    main()
