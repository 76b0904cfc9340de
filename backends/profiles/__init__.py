"""Device profiles: their schema, their loading, and those that ship."""
