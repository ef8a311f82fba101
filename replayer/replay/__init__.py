"""Plays a recording again: from the store alone, or on a live device."""
