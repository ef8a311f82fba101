"""The way from a flow to a physical phone: vetting, promotion and attended runs."""
