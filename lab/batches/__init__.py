"""Many sessions, unattended. `lab.batches.run` is the way in."""
