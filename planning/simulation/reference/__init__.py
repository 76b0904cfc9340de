"""The SimPy simulator: the plain statement of the rules, and the oracle of the compiled one."""
