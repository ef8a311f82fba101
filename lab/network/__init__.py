"""The app's requests: recording them, answering them from a recording or a mock, and showing them."""
