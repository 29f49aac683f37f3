"""Text and Markdown, as memories, views and hooks all handle them."""
