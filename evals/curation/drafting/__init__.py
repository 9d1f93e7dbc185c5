"""`research draft`: from a folder of documents to a suite that a person reviews."""
