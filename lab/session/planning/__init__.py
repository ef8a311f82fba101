"""Turns an action and a screen into the exact commands to send. Planning sends nothing."""
