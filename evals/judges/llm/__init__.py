"""Any LiteLLM model as a judge."""
