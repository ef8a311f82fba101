"""The cases of the mutation benchmark. Each app says for itself whether its fault struck."""
