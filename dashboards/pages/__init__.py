"""The dashboard's pages. Each module exports `routes`, and `section` if it belongs in the navigation."""
