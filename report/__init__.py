"""A list of blocks, as terminal text, notebook HTML or a page. It knows no result."""
