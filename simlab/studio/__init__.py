"""`simlab studio`: a live phone in the browser, beside the task that is being written."""
