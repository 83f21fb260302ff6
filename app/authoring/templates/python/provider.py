"""A provider. This one answers by itself; a real one sends `request` through `endpoint`."""

from wit_world import exports
from wit_world.exports.provider import Completion, Request
from wit_world.imports.http import Endpoint
from wit_world.imports.messages import Block_Text, Message_User, TextBlock
from wit_world.imports.reply import Event_Delta, Event_Start, Reply, StopReason
from wit_world.imports.types import Content_Text

from errors import reported


class Provider(exports.Provider):
    @reported
    async def complete(self, request: Request, endpoint: Endpoint, reply: Reply) -> Completion:
        last = request.messages[-1]
        content = last.value.content if isinstance(last, Message_User) else []
        said = "\n".join(part.value for part in content if isinstance(part, Content_Text))
        start = Event_Start(Block_Text(TextBlock("", signature=None)))
        await reply.emit([start, Event_Delta((0, f"You said: {said}"))])
        return Completion(
            StopReason.STOP, raw_stop_reason=None, response_id=None, response_model=None, extra=None
        )
