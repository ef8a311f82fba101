"""The classes an action can fall into."""

from enum import StrEnum


class Risk(StrEnum):
    harmless = "harmless"
    destroys_data = "destroys_data"
    costs_money = "costs_money"
    reaches_person = "reaches_person"
    unknown = "unknown"

    @property
    def risky(self) -> bool:
        return self not in (Risk.harmless, Risk.unknown)


_MILDEST_FIRST = (Risk.harmless, Risk.unknown, Risk.reaches_person, Risk.destroys_data, Risk.costs_money)


def worst(a: Risk, b: Risk) -> Risk:
    return max(a, b, key=_MILDEST_FIRST.index)
