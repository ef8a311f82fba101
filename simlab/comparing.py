"""A batch's agents side by side, for the terminal and for JSON."""

from pathlib import Path

from dashboards import wording
from dashboards.content.agents import Column
from dashboards.content.batch import BatchView
from dashboards.content.tally import Rate
from recorder.store import Store


def agents_in(db: Path, batch_id: str) -> list[Column]:
    with Store.open(db, readonly=True) as store:
        return BatchView(store, batch_id, "agent").columns


def table(agents: list[Column]) -> str:
    """Has a column for each agent, and a line for each figure."""
    k = min(agent.k for agent in agents)
    rows = {
        f"pass@1, of {max(len(each.by_task) for each in agents)} tasks": [_rate(a.pass_at(1)) for a in agents]
    }
    if k > 1:
        rows[f"pass@{k}"] = [_rate(agent.pass_at(k)) for agent in agents]
        rows[f"pass^{k}"] = [_rate(agent.pass_all(k)) for agent in agents]
    usages = [agent.usage for agent in agents]
    rows |= {
        "partial credit": [wording.percent(usage.partial_credit) for usage in usages],
        "false claims": [f"{usage.false_claims} of {usage.claims}" for usage in usages],
        "side effects": [str(usage.side_effects) for usage in usages],
        "steps a session": [wording.amount(usage.mean("steps")) for usage in usages],
        "tokens a session": [usage.spent("tokens") for usage in usages],
        "cost a session": [usage.spent("cost") for usage in usages],
    }
    letters = [chr(ord("A") + at) if at < 26 else str(at + 1) for at in range(len(agents))]
    lines = [
        (f"{name:<22}" + "".join(f"{cell:<18}" for cell in cells)).rstrip()
        for name, cells in ({"": letters} | rows).items()
    ]
    key = [
        f"{letter}  {wording.agent_name(agent.name)}" for letter, agent in zip(letters, agents, strict=True)
    ]
    return "\n".join([*key, "", *lines])


def _rate(rate: Rate | None) -> str:
    if rate is None:
        return wording.NOTHING
    return f"{wording.percent(rate.share):<4} ({rate.low * 100:.0f}-{rate.high * 100:.0f})"
