"""The Numba simulator: a faster way to the outcome that `reference` gives.

The modules named in `building.SOURCES` are compiled, every function of them. They are plain Python
that allocates nothing and never recurses. All their state is in the tables of one `Sim`, and a row
refers to another by its index. Each has the job of its namesake in `reference` or `scheduler`.
"""
