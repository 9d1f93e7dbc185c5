"""Read-only search and fetch over a frozen corpus."""
