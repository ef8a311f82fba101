"""Works out which of the lab's actions a client's command is."""
