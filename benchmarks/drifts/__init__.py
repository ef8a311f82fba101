"""The cases of the drift benchmark. What is right in each is known without asking the matcher."""
