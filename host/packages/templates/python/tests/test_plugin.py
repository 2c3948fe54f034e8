import unittest

from openclaw.testing import load_plugin


class GreetTest(unittest.TestCase):
    def test_it_uses_the_configured_greeting_and_remembers_the_name(self) -> None:
        with load_plugin(config={"greeting": "Hi"}) as plugin:
            self.assertEqual(plugin.call("greet", {"name": "Ada"}).text, "Hi, Ada!")
            self.assertEqual(plugin.store(), {"last": "Ada"})
