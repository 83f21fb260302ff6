"""Hooks. They hear the events that `plugin.json` lists."""

import json

from wit_world import exports
from wit_world.exports.hooks import Answer, Answer_Block, Answer_Pass, Event, Event_ToolCall

from errors import reported


class Hooks(exports.Hooks):
    @reported
    async def handle(self, event: Event) -> Answer:
        if isinstance(event, Event_ToolCall):
            path = json.loads(event.value.arguments).get("path")
            if isinstance(path, str) and path.endswith(".env"):
                return Answer_Block(f"{path} contains secrets.")
        return Answer_Pass()
