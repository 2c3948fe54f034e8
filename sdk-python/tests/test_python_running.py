from stand_in_host import REPOSITORY, eventually


def together(host, *tools):
    """Calls that the plugin reads at once."""
    requests = [host.prepare("tools/call", {"name": tool, "arguments": {}}) for tool in tools]
    host.write(b"".join(line for _, line in requests))
    return [host.result(call) for call, _ in requests]


def test_a_call_keeps_one_task_and_its_own_context_across_waits(run):
    host = run("""
        mark = contextvars.ContextVar("mark", default=None)

        @tool
        async def quick():
            leaked = mark.get()
            mark.set("quick")
            return leaked is None and asyncio.current_task() is not None

        @tool
        async def slow():
            task, leaked = asyncio.current_task(), mark.get()
            token = mark.set(task)
            await asyncio.sleep(0)
            await asyncio.sleep(0.001)
            kept = mark.get() is task is asyncio.current_task()
            mark.reset(token)
            return leaked is None and kept
    """)
    assert together(host, "quick", "quick", "slow", "quick", "slow") == [True] * 5


def test_calls_that_never_wait_finish_without_queueing_tasks(run):
    host = run("""
        @tool
        async def count_tasks():
            return len(asyncio.all_tasks())
    """)
    before = host.call("count_tasks")
    assert together(host, *["count_tasks"] * 5) == [before] * 5


def test_a_timeout_interrupts_its_own_call_alone(run):
    host = run("""
        @tool
        async def impatient():
            try:
                if sys.version_info >= (3, 11):
                    async with asyncio.timeout(0):
                        await asyncio.Event().wait()
                asyncio.current_task().cancel()
                await asyncio.Event().wait()
            except (TimeoutError, asyncio.CancelledError):
                return "interrupted"

        @tool
        async def patient():
            return await asyncio.sleep(0.01, "finished")
    """)
    assert together(host, "impatient", "patient") == ["interrupted", "finished"]


def test_the_task_of_a_finished_call_cannot_cancel_a_later_one(run):
    host = run("""
        kept = []

        @tool
        async def keep():
            kept.append(asyncio.current_task())

        @tool
        async def cancel_kept():
            kept[0].cancel()
            return await asyncio.sleep(0.001, "finished")
    """)
    host.call("keep")
    assert host.call("cancel_kept") == "finished"


def test_two_calls_can_await_one_future(run):
    host = run("""
        class Plugin(PluginBase):
            async def on_activate(self):
                self.future = asyncio.get_running_loop().create_future()

            @tool
            async def wait(self):
                return await self.future

            @tool
            async def finish(self):
                self.future.set_result("shared")
    """)
    assert together(host, "wait", "wait", "finish") == ["shared", "shared", None]


def test_a_sync_tool_sees_its_cancellation(run):
    host = run("""
        @tool
        def spin(context: ToolContext):
            logging.info("began")
            while not context.cancelled:
                threading.Event().wait(0.005)
            logging.info("stopped")
    """)
    assert host.tools["spin"]["inputSchema"]["properties"] == {}
    call = host.begin("spin")
    host.logged("began")
    host.notify("$/cancel", {"id": call})
    host.logged("stopped")


def test_sync_calls_past_the_thread_limit_wait_their_turn(run):
    host = run("""
        gate = threading.Event()

        @tool
        def held():
            return gate.wait()

        @tool
        async def threads():
            return threading.active_count() - 1

        @tool
        async def release():
            gate.set()
    """)
    calls = [host.begin("held") for _ in range(200)]
    eventually(lambda: host.call("threads") == 128)
    host.call("release")
    assert all(host.result(call) for call in calls)


def test_an_async_function_behind_a_plain_decorator_is_awaited(run):
    host = run("""
        import functools

        def traced(function):
            return functools.wraps(function)(lambda **arguments: function(**arguments))

        @tool
        @traced
        async def double(n: int):
            return await asyncio.sleep(0, n * 2)
    """)
    assert host.call("double", n=2) == 4


def test_the_wrong_kind_of_store_call_says_which_to_use(run):
    host = run("""
        @tool
        def plain(context: ToolContext):
            context.plugin.store.set("key", 1)

        @tool
        async def blocking(context: ToolContext):
            context.plugin.store.sync.set("key", 1)

        @tool
        def right(context: ToolContext):
            store = context.plugin.store.sync
            store.set("key", None)
            return [store.get("key", 1), store.keys(), store.delete("key"), store.get("key", 1)]
    """)
    assert "store.sync.set" in host.failure("plain")["message"]
    assert "await" in host.failure("blocking")["data"]["hint"]
    assert host.call("right") == [None, ["key"], True, 1]


def test_background_failures_are_logged_and_the_plugin_goes_on(run):
    host = run("""
        async def fail(error):
            raise error

        class Plugin(PluginBase):
            async def on_activate(self):
                self.handled = asyncio.create_task(fail(ValueError("handled")))
                await asyncio.gather(self.handled, return_exceptions=True)
                self.kept = asyncio.create_task(fail(ValueError("in a task")))
                self.exiting = asyncio.create_task(fail(SystemExit(9)))
                threading.Thread(target=lambda: 1 / 0).start()

            @tool
            def leave(self):
                sys.exit(2)
    """)
    for text in ("ValueError: in a task", "ZeroDivisionError", "SystemExit: 9"):
        assert host.logged(text)["level"] == "error"
    assert not [log for log in host.sent("log") if "ValueError: handled" in log["message"]]
    assert "sys.exit(2)" in host.failure("leave")["message"]


def test_sync_stages_and_exit_functions_run_in_order(run):
    host = run("""
        import atexit
        atexit.register(print, "exit")

        class Plugin(PluginBase):
            def on_load(self, config):
                super().on_load(config)
                print("load", self.store.sync.get("absent"))

            def on_activate(self):
                print("activate")

            def on_deactivate(self):
                print("deactivate")

            def on_unload(self):
                print("unload")
    """)
    host.result(host.send("deactivate", {}))
    assert host.unload() == 0
    assert host.output() == "load None\nactivate\ndeactivate\nunload\nexit\n"


def test_a_forked_child_has_no_link(run):
    host = run("""
        @tool
        async def fork():
            if pid := os.fork():
                return os.waitpid(pid, 0)[1]
            logging.warning("child has %s", os.readlink("/proc/self/fd/4"))
            os._exit(0)
    """)
    assert host.call("fork") == 0
    assert "child has /dev/null" in host.output()


def test_the_notes_example_saves_finds_and_deletes(project):
    source = (REPOSITORY / "examples/python/notes.py").read_text("utf-8")
    host = project({"notes.py": source}, main="notes:Notes").start({"max_results": 1})
    host.call("save_note", title="Trip", text="Buy tea in 杭州")
    host.call("save_note", title="Tea", text="Green, 80 degrees", tags=["kitchen"])
    assert "replace=true" in host.failure("save_note", title=" TEA", text="")["message"]
    found = host.call("search_notes", query="tea")
    assert (found["total"], [note["title"] for note in found["notes"]]) == (2, ["Tea"])
    assert host.call("search_notes", query="杭州 TEA")["notes"][0]["title"] == "Trip"
    assert host.call("read_note", title="tea")["tags"] == ["kitchen"]
    host.call("delete_note", title="Tea")
    assert host.call("search_notes")["total"] == 1
