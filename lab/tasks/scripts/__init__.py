"""JavaScript for Maestro flows: QuickJS in a process of its own, with no files and no network."""
