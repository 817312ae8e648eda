"""Reading files, the store and the simulated market."""
