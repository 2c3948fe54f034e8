from openclaw.plugins import PluginBase
from openclaw.tools import tool


class Greeter(PluginBase):
    @tool
    async def greet(self, name: str) -> str:
        """Greet someone by name.

        Args:
            name: Who to greet.
        """
        await self.store.set("last", name)
        return f"{self.config['greeting']}, {name}!"
