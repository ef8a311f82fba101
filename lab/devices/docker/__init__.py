"""Virtual phones in containers, and the one stream by which the lab reaches each."""
