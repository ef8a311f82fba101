"""The version of the rules that derive elements, digests, fingerprints and targets from a tree."""

# Each session records it. Raise it when a release would derive anything else from the same tree.
RULES = 3
