"""Turns the `entry` of `initialize` into a plugin with its tools and hooks registered."""

import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from openclaw._runner.command_calls import serve_command
from openclaw._runner.discovery import Project
from openclaw._runner.hook_calls import serve_hook
from openclaw._runner.link import Json, Link
from openclaw._runner.registrations import Registrations
from openclaw._runner.route_calls import serve_route
from openclaw._runner.wire import describe
from openclaw.errors import PluginError
from openclaw.plugins import PluginBase
from openclaw.plugins._marks import COMMAND_MARK, HOOK_MARK, PROVIDES_MARK, ROUTE_MARK, SERVICE_MARK
from openclaw.plugins.others import Services
from openclaw.tools._binding import bind_tool
from openclaw.tools.decorator import TOOL_MARK


def load_plugin(info: Json, entry: Json, link: Link, registrations: Registrations) -> PluginBase:
    paths = entry.get("paths") or []
    # After the SDK's own folder, which must keep winning in processes that the plugin spawns.
    sys.path[1:1] = paths
    try:
        project = Project(info["root"], paths)
        if entry.get("dialect") == "hook":
            plugin = PluginBase._create(info, link, registrations)
            _register_file_hook(plugin, project, entry, registrations)
            return plugin
        cls = _import_plugin(project, entry)
        plugin = (cls or PluginBase)._create(info, link, registrations)
        _register(plugin, project, entry, registrations)
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        raise _explain(error, info["root"]) from error
    if cls is None and not any(registrations.snapshot().values()):
        raise PluginError(
            f"Found no PluginBase subclass, @tool or @hook in {entry.get('main') or info['root']}",
            hint="Define one, or point `entry` in openclaw_plugin.yaml at its module.",
        )
    return plugin


def _import_plugin(project: Project, entry: Json) -> type[PluginBase] | None:
    handlers = [item["handler"] for key in ("tools", "hooks") for item in entry.get(key) or ()]
    modules = [project.import_module(handler.partition(":")[0]) for handler in handlers]
    main = entry.get("main")
    if not main:
        tops = [sys.modules[module.__name__.partition(".")[0]] for module in modules]
        project.search(sorted({top.__name__ for top in tops if hasattr(top, "__path__")}) or None)
        return project.plugin_class(None)
    if ":" in main:
        cls = _resolve(project, main)
        if not (isinstance(cls, type) and issubclass(cls, PluginBase)):
            raise PluginError(
                f"The entry {main} is not a PluginBase subclass",
                hint="Name such a class, or only its module.",
            )
        return cls
    module = project.import_module(main)
    project.search([module.__name__])
    return project.plugin_class(module)


def _resolve(project: Project, reference: str, plugin: PluginBase | None = None) -> Any:
    """What `module:name` stands for. `module:PluginClass.method` is bound to `plugin`."""
    module, _, path = reference.partition(":")
    value: Any = project.import_module(module)
    for name in path.split("."):
        if plugin is not None and value in type(plugin).__mro__:
            value = plugin
        if not hasattr(value, name):
            raise PluginError(
                f"The manifest names {reference}, but {module} has no {path!r}",
                hint="Write it as `package.module:name`, and check the spelling.",
            )
        value = getattr(value, name)
    return value


def _register(
    plugin: PluginBase, project: Project, entry: Json, registrations: Registrations
) -> None:
    """What the manifest names is registered as it says there, and not again for its decorator."""
    named_tools, named_hooks = [], []
    for item in entry.get("tools") or ():
        source = _resolve(project, item["handler"], plugin)
        named_tools.append(source)
        registrations.add_tool(bind_tool(plugin, source, item["name"], item.get("description")))
    for item in entry.get("hooks") or ():
        function = _resolve(project, item["handler"], plugin)
        named_hooks.append((function, item["event"]))
        marks = getattr(function, HOOK_MARK, ())
        options = next((dict(mark) for mark in marks if mark["event"] == item["event"]), {})
        handle = serve_hook(plugin, function, in_file=False)
        registrations.add_hook(options | _hook_options(item), handle)
    provided: dict[str, tuple[str, dict[str, Callable[..., Any]]]] = {}
    for function in dict.fromkeys(_functions(plugin, project)):
        if hasattr(function, TOOL_MARK) and function not in named_tools:
            plugin.register_tool(function)
        for options in getattr(function, HOOK_MARK, ()):
            if (function, options["event"]) not in named_hooks:
                registrations.add_hook(options, serve_hook(plugin, function, in_file=False))
        for options in getattr(function, ROUTE_MARK, ()):
            registrations.add_route(options, serve_route(plugin, function))
        for options in getattr(function, COMMAND_MARK, ()):
            registrations.add_command(options, serve_command(function))
        if hasattr(function, SERVICE_MARK):
            registrations.background.functions.append(function)
        for options in getattr(function, PROVIDES_MARK, ()):
            name = options["service"]
            version, methods = provided.setdefault(name, (options["version"], {}))
            if version != options["version"]:
                raise PluginError(
                    f"The service {name!r} is given versions {version} and {options['version']}",
                    hint="Give each of its methods the same one.",
                )
            methods[function.__name__] = function
    for name, (version, methods) in provided.items():
        Services(plugin, registrations).provide(name, version, methods)


def _register_file_hook(
    plugin: PluginBase, project: Project, entry: Json, registrations: Registrations
) -> None:
    name = entry.get("export") or "handler"
    function = getattr(project.import_module(entry["main"]), name, None)
    if not callable(function):
        raise PluginError(
            f"{entry['main']} has no function {name!r}", hint=f"Add `async def {name}(ctx): …`."
        )
    for item in entry["hooks"]:
        registrations.add_hook(_hook_options(item), serve_hook(plugin, function, in_file=True))


def _hook_options(item: Json) -> Json:
    return {k: item[k] for k in ("event", "priority", "observer") if item.get(k) is not None}


def _functions(plugin: PluginBase, project: Project) -> Iterator[Callable[..., Any]]:
    """The decorated methods and module-level functions."""
    members: Json = {}
    for cls in reversed(type(plugin).__mro__):
        members |= vars(cls)
    yield from (getattr(plugin, name) for name, member in members.items() if _is_marked(member))
    for module in project.modules():
        yield from filter(_is_marked, list(vars(module).values()))


def _is_marked(value: object) -> bool:
    if isinstance(value, staticmethod | classmethod) and _is_marked(value.__func__):
        return True
    # Looked up statically, because proxies and mocks claim to have every attribute.
    marks = (TOOL_MARK, COMMAND_MARK, HOOK_MARK, PROVIDES_MARK, ROUTE_MARK, SERVICE_MARK)
    return any(inspect.getattr_static(value, mark, None) for mark in marks)


def _explain(error: BaseException, root: str) -> PluginError:
    """The cause, the last line of the plugin's own code that led to it, and what to do."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    own = [
        f" ({os.path.relpath(file, root)}, line {line})"
        for file, line in places
        if file.startswith(os.path.join(root, "")) and "site-packages" not in file
    ]
    if isinstance(error, ModuleNotFoundError):
        hint = (
            f"Add the package that provides {error.name!r} to `dependencies` in pyproject.toml. "
            "`openclaw plugin install FOLDER` installs those; a folder that was copied in or is "
            "on a load path needs them in a `.venv` of its own."
            if own
            else "Check the module names in openclaw_plugin.yaml."
        )
    else:
        hint = "Fix that error; the plugin's log has the whole trace."
    return PluginError(f"Cannot load the plugin: {describe(error)}{''.join(own[-1:])}", hint=hint)
