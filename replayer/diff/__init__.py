"""What differs between two screens, and between two sessions."""
