"""The agent that asks a language model, and its offline twin that reads recorded replies."""
