"""What can go wrong with a store."""


class StoreError(Exception):
    """The store could not be read or written. What was committed is intact."""


class BadStore(StoreError):
    """The file or id that the user gave is missing, foreign, too new or ambiguous."""


class StoreFull(StoreError):
    """The disk is full."""


class SessionClosed(StoreError):
    """The session has been judged, so it takes no more writes."""


class BadImage(StoreError):
    """A screenshot is not a PNG, or is past the limits on size."""


class Damaged(StoreError):
    """Something that the store should hold is missing or cannot be decoded."""
