"""The pipeline as an HTTP service: `research serve`. See docs/reference/service.md."""
