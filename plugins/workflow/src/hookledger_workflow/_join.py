"""The one place where the two registries meet, by id."""

from hookledger import EventAdapterRegistry, UsageError
from hookledger.plugin import EventAdapter
from hookledger_workflow._declaration import WorkflowAdapter
from hookledger_workflow._registry import WorkflowAdapterRegistry, WorkflowPlugin


def launchable(
    name: str, workflows: WorkflowAdapterRegistry, events: EventAdapterRegistry
) -> WorkflowPlugin:
    if name in events.adapters and name not in {*workflows.workflow_adapters, *workflows.failures}:
        raise UsageError(
            f"{name} is recorded but cannot be launched, since it has an event adapter and no "
            f"workflow adapter; start it yourself, or {workflows.offer()}"
        )
    return workflows.plugin(name)


def event_adapter_for(
    workflow_adapter: WorkflowAdapter, events: EventAdapterRegistry
) -> EventAdapter | None:
    return events.adapters.get(workflow_adapter.id)
