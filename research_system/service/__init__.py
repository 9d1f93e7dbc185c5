"""The pipeline as an HTTP service. Its interface is `research serve`; see docs/service.md."""
