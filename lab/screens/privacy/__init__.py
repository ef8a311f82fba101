"""What keeps cards, addresses and secrets out of everything the lab stores or hands out."""
