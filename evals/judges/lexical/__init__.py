"""A judge made of rules about words, numbers and names. It needs no model."""
