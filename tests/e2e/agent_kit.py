"""Config and plugins for the tests of models and the agent."""

import json
import shutil

from harness import BUILT
from hook_kit import add_node, add_python

KEY = "sk-test-0123456789"
APIS = ["openai", "anthropic"]

PYTHON_TALKER = """
    from openclaw import ToolContext, command, tool

    @tool
    async def ask(text: str, ctx: ToolContext) -> dict:
        pieces = []
        model = ctx.plugin.get_model("mock/small")
        answer = await model.generate(text, system="Be brief", max_tokens=50, on_text=pieces.append)
        return {"text": answer.text, "pieces": pieces, "output": answer.usage.output}

    @tool
    async def hear(text: str, ctx: ToolContext) -> dict:
        return {"reply": await ctx.plugin.ask_agent(text, conversation="room", sender="ann")}

    @command("shout", description="Louder")
    def shout(text):
        return text.upper()
"""
NODE_TALKER = """
    api.registerTool({ name: "ask", async execute({ text }) {
      const pieces = [], onText = (piece) => pieces.push(piece);
      const request = { prompt: text, system: "Be brief", maxTokens: 50, onText };
      const answer = await api.getModel("mock/small").generate(request);
      return { text: answer.text, pieces, output: answer.usage.output };
    } });
    api.registerTool({ name: "hear", execute: async ({ text }) =>
      ({ reply: (await api.askAgent({ text, conversation: "room", sender: "ann" })) ?? null }) });
    api.registerCommand({ name: "shout", description: "Louder", acceptsArgs: true,
      handler: ({ args }) => ({ text: args.toUpperCase() }) });
"""


def add_talker(claw, language="python", **manifest):
    """`ask` puts its text to a model, `hear` hands it to the agent, and `/shout` repeats it."""
    if language == "python":
        return add_python(claw, "talker", PYTHON_TALKER, **manifest)
    if language == "node":
        return add_node(claw, "talker", NODE_TALKER, **manifest)
    (claw.folder / "staged/talker").mkdir(parents=True)
    shutil.copy(BUILT / "talker-plugin", claw.folder / "staged/talker")
    return claw.add("talker", {}, command=["./talker-plugin"], **manifest)


def use(claw, model, api="openai", agent=None, provider=None, **config):
    claw.env["MOCK_KEY"] = KEY
    mock = {"api": api, "baseUrl": model.url, "apiKey": "${MOCK_KEY}", **(provider or {})}
    agents = {"default": {"model": "mock/big", **(agent or {})}}
    claw.configure({"models": {"providers": {"mock": mock}}, "agents": agents, **config})


def tell(claw, message, *flags, **options):
    return claw.run("agent", "--message", message, *flags, **options)


def transcript(claw, session="main"):
    return [(it["role"], it["content"]) for it in claw.json("agent", "sessions", session)]


def last_message(model):
    """As JSON text, which reads alike in both formats."""
    return json.dumps(model.requests[-1]["messages"][-1], ensure_ascii=False)
