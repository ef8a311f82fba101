"""Outside agents in containers, where the lab decides what they can reach."""
