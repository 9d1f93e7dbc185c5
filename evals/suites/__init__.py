"""Questions with their checklists, and the corpus that answers them."""
