"""A compaction strategy. The setting `compaction.strategy` selects it by name."""

from wit_world import exports
from wit_world.exports.compaction import Checkpoint, Cut, Job, Plan

from errors import reported


class Compaction(exports.Compaction):
    @reported
    async def compact(self, job: Job) -> Plan:
        first_kept, tokens = len(job.items), 0
        for index, item in reversed(list(enumerate(job.items))):
            tokens += item.tokens
            if tokens > job.budget.keep_recent:
                break
            if item.can_lead:
                first_kept = index
        summary = f"The first request: {job.first_request}\nEarlier messages were removed."
        return Plan(Cut(first_kept, Checkpoint(summary, details=None)), edits=[])
