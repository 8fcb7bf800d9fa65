"""The output folder of a labelling run: its tables, its commit records and its summary."""
