"""A tool. `plugin.json` describes it to the model."""

import json

from wit_world import exports
from wit_world.exports.tool import Call
from wit_world.imports.progress import Progress
from wit_world.imports.types import Content_Text, ToolOutput

from errors import reported


class Tool(exports.Tool):
    @reported
    async def run(self, call: Call, progress: Progress) -> ToolOutput:
        # The arguments already fit the schema in `plugin.json`.
        name = json.loads(call.arguments)["name"]
        greeting = Content_Text(f"Hello, {name}!")
        return ToolOutput([greeting], details=None, view=None, is_error=False)
